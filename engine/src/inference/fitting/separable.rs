//! Problems whose parts share no free parameter, and are fitted one by one.

use std::collections::HashMap;

use super::{Coefficients, Estimate, Fitted};
use crate::families::{Part, Problem};

/// A problem that has fallen apart.
pub(super) struct Separated {
    pub(super) parts: Vec<Part>,
    /// The name of each derived quantity of the whole, and the part that has it.
    derived: Vec<(String, usize)>,
}

impl Separated {
    pub(super) fn new(whole: &dyn Problem) -> Option<Self> {
        let (parts, table) = (whole.parts().filter(|parts| parts.len() > 1)?, whole.parameters());
        let mut readers = vec![0; table.count()];
        parts.iter().flat_map(|part| &part.indices).for_each(|&index| readers[index] += 1);
        if (0..table.count()).any(|index| readers[index] > 1 && table.constant(index).is_none()) {
            return None;
        }
        // A quantity depends on the values that make it NaN.
        let (quantities, sizes) = (whole.all_derived(&[]).ok()?, table.sizes::<f64>());
        let mut owners = vec![None; quantities.len()];
        for (number, part) in parts.iter().enumerate() {
            let mut values = sizes.clone();
            part.indices
                .iter()
                .filter(|&&index| readers[index] == 1)
                .for_each(|&index| values[index] = f64::NAN);
            let moved = Vec::from_iter(
                (0..quantities.len()).filter(|&place| quantities[place].source(&values).is_nan()),
            );
            if moved.len() != part.problem.derived().len()
                || moved.into_iter().any(|place| owners[place].replace(number).is_some())
            {
                return None;
            }
        }
        let derived = quantities.into_iter().zip(owners).map(|(own, owner)| Some((own.name, owner?)));
        Some(Self { derived: derived.collect::<Option<_>>()?, parts })
    }

    /// The fit of the `whole`, from those of the parts.
    pub(super) fn join(self, whole: &dyn Problem, mut fits: Vec<Fitted>) -> Fitted {
        let mut values = vec![f64::NAN; whole.parameters().count()];
        let place = |part: &Part, own: &[f64], values: &mut [f64]| {
            part.indices.iter().zip(own).for_each(|(&index, &value)| values[index] = value);
        };
        self.parts.iter().zip(&fits).for_each(|(part, fit)| place(part, &fit.values, &mut values));
        for (part, fit) in self.parts.iter().zip(&mut fits) {
            let intervals =
                fit.parameters.0.iter_mut().chain(&mut fit.derived.0).flat_map(|(_, own)| &mut own.interval);
            for end in intervals.flat_map(|interval| &mut interval.ends) {
                let own = std::mem::replace(end, values.clone());
                place(part, &own, end);
            }
        }
        let mut estimates: HashMap<String, Estimate> =
            fits.iter_mut().flat_map(|fit| fit.parameters.0.drain(..)).collect();
        let parameters =
            whole.parameters().free_names().filter_map(|name| estimates.remove_entry(name)).collect();
        let derived =
            self.derived.into_iter().map(|(name, part)| (name, fits[part].derived.0.remove(0).1)).collect();
        let columns = HashMap::<usize, usize>::from_iter(whole.parameters().coefficients());
        let of_part = |(part, fit): (&Part, &mut Fitted)| {
            let own = fit.coefficients.pop()?;
            let indices = Vec::from_iter(own.indices.iter().map(|&index| part.indices[index]));
            Some(Coefficients { column: *columns.get(&indices[0])?, indices, ..own })
        };
        let coefficients = self.parts.iter().zip(&mut fits).filter_map(of_part).collect();
        let loglik = fits.iter().map(|fit| fit.loglik).sum();
        Fitted {
            error: None,
            steps: None,
            loglik,
            shortfall: fits.into_iter().find_map(|fit| fit.shortfall),
            values,
            parameters,
            derived,
            coefficients,
        }
    }
}
