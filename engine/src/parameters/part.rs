//! The parameters of one part of a problem, and those of a whole that has two.

use super::ParameterTable;
use super::lookup::{Declared, Names};
use super::table::Setting;

impl ParameterTable {
    /// The elements at `indices`, with their names and all that is settled about them, as the table of a
    /// smaller model that has `declared` them so. `None` if one follows a free element that is left out.
    pub(crate) fn part(
        &self,
        indices: &[usize],
        declared: Vec<Declared>,
        columns: &[String],
    ) -> Option<Self> {
        let place = |index: usize| indices.iter().position(|&own| own == index);
        let mut elements = Vec::from_iter(indices.iter().map(|&index| self.elements[index].clone()));
        for element in &mut elements {
            if let Setting::Tied(source) = element.setting {
                element.setting =
                    place(source).map(Setting::Tied).or(self.constant(source).map(Setting::Fixed))?;
            }
            for index in element.above.iter_mut().chain(element.centred.iter_mut().map(|(slope, _)| slope)) {
                *index = place(*index)?;
            }
        }
        let (declarations, labels) = declared.into_iter().map(|own| (own.declaration, own.labels)).unzip();
        let names = Names { declarations, labels, columns: columns.to_vec() };
        Some(Self {
            names,
            elements,
            matrix_priors: Default::default(),
            asked: Vec::new(),
            unused: self.unused.iter().filter_map(|&index| place(index)).collect(),
            simpler: Vec::new(),
            relabelling: Default::default(),
        })
    }

    /// Puts the elements of `other` after its own. They must be single numbers.
    pub(crate) fn append(&mut self, mut other: Self) {
        let offset = self.count();
        for element in &mut other.elements {
            if let Setting::Tied(source) = &mut element.setting {
                *source += offset;
            }
            element.above.iter_mut().for_each(|source| *source += offset);
        }
        other.names.declarations.iter_mut().for_each(|own| own.span.start += offset);
        self.names.declarations.extend(other.names.declarations);
        self.names.labels.extend(other.names.labels);
        self.elements.extend(other.elements);
        self.unused.extend(other.unused.iter().map(|index| index + offset));
    }
}
