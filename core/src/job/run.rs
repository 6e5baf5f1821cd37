//! One chain of a job.

use super::{Digest, Job, Moves};
use crate::infer::{
    Adaptive, Chain, FnTarget, Latent, Nuts, Parameters, Pcn, Posterior, Proposal, RandomWalk, Schedule,
    Start, Target,
};
use crate::math::Real;
use crate::{Arena, Error, Persist, Result, Tape};

#[derive(Debug)]
#[cfg_attr(
    not(feature = "nuts"),
    expect(clippy::large_enum_variant, reason = "there is no heap to box it on")
)]
enum Mover<'a, T> {
    Adaptive(Adaptive<'a, T>),
    Walk(RandomWalk<'a, T>),
    #[cfg(feature = "nuts")]
    Nuts(Nuts<'a, T>),
}

impl<T: Real> Mover<'_, T> {
    /// The guards are constants, so a kernel that the build lacks leaves no table of methods to link.
    #[cfg_attr(optimised, inline(always))]
    fn proposal(&mut self) -> Option<&mut dyn Proposal<T>> {
        match self {
            Self::Adaptive(adaptive) if const { Moves::Adaptive.is_linked() } => Some(adaptive),
            Self::Walk(walk) if const { Moves::Joint.is_linked() } => Some(walk),
            #[cfg(feature = "nuts")]
            Self::Nuts(nuts) => Some(nuts),
            _ => None,
        }
    }
}

/// One chain of a [`Job`]. It hashes its draws as it makes them.
///
/// It borrows the job's likelihood for one call at a time, so chains can share an evaluator. A guided
/// or augmented likelihood holds the chain's hidden state, and must be the same one in every call.
#[derive(Debug)]
pub struct Run<'a, T: Real> {
    parameters: Parameters<'a, T>,
    posterior: Posterior<'a, T, ()>,
    chain: Chain<'a, T>,
    mover: Mover<'a, T>,
    /// Left out of other builds, whose stack it would take.
    #[cfg(feature = "guided")]
    pcn: Option<Pcn<'a, T>>,
    draw: &'a mut [T],
    digest: Digest,
}

impl<T: Real> Job<'_, T> {
    /// The elements that a [`Run`] takes, for a likelihood with this [`Target::batch`].
    pub fn chain_room(&self, batch: usize) -> usize {
        let free = self.parameters.free();
        let mover = match self.settings.moves {
            moves if !moves.is_linked() => 0,
            Moves::Adaptive => Adaptive::<T>::room(free, batch),
            Moves::Nuts => Nuts::<T>::room(free, batch) + self.parameters.gradient_room(),
            Moves::Joint | Moves::OneAtATime => 0,
        };
        let pcn = self.model.guided().map_or(0, |model| Pcn::<T>::room(free, model.data.parents.len()));
        self.parameters.posterior_room(batch) + Chain::<T>::room(free) + mover + pcn + free
    }
}

impl<'a, T: Real> Run<'a, T> {
    /// Starts the chain with the number `chain`. Takes [`Job::chain_room`] elements.
    #[cfg_attr(optimised, inline(always))]
    pub fn new(
        job: &Job<'a, T>,
        chain: u32,
        likelihood: &mut dyn Target<T>,
        arena: &mut Arena<'a, T>,
    ) -> Result<Self> {
        let (settings, batch, free) = (job.settings, likelihood.batch().max(1), job.parameters.free());
        arena.require(job.chain_room(batch))?;
        let is_walk = matches!(settings.moves, Moves::Joint | Moves::OneAtATime);
        Error::unless_length(if is_walk { free } else { 0 }, job.steps.len())?;
        let start = Start { seed: settings.seed, chain, centre: job.centre, spread: job.spread };
        let schedule = Schedule { burn_in: settings.burn_in, thin: settings.thin };
        #[cfg(feature = "augmented")]
        if let Some(hidden) = likelihood.augmentation() {
            hidden.start(crate::random::Stream::new(
                settings.seed,
                chain,
                crate::random::Purpose::Innovation,
            ));
        }
        let mut posterior = Posterior::new(job.parameters, likelihood, arena)?;
        if job.gradient_room().is_some() {
            posterior = posterior.with_gradient(arena)?;
        }
        Ok(Self {
            parameters: job.parameters,
            chain: Chain::new(&mut posterior, &start, schedule, arena)?,
            #[cfg(feature = "guided")]
            pcn: (job.model.guided())
                .map(|model| {
                    Pcn::new(&mut posterior, &start, arena).map(|own| own.with_correlation(model.correlation))
                })
                .transpose()?,
            posterior: posterior.without_likelihood(),
            mover: match settings.moves {
                moves if !moves.is_linked() => return Err(Error::Unsupported),
                Moves::Adaptive => {
                    let adaptive = Adaptive::new(&start, batch, arena)?;
                    Mover::Adaptive(if job.model.guided().is_some() {
                        adaptive.for_latent()
                    } else {
                        adaptive
                    })
                }
                Moves::Joint => Mover::Walk(RandomWalk::joint(job.steps)),
                Moves::OneAtATime => Mover::Walk(RandomWalk::one_at_a_time(job.steps)),
                #[cfg(feature = "nuts")]
                Moves::Nuts if job.model.is_exact() => Mover::Nuts(Nuts::new(&start, batch, arena)?),
                Moves::Nuts => return Err(Error::Unsupported),
            },
            draw: arena.take(free)?,
            digest: Digest::new(),
        })
    }

    /// Makes one step. If it gives a draw, returns the values of the free parameters.
    pub fn step(&mut self, likelihood: &mut dyn Target<T>) -> Option<&[T]> {
        let proposal = self.mover.proposal()?;
        #[cfg(feature = "augmented")]
        self.chain.augment(&self.parameters, &mut self.posterior, likelihood, proposal);
        let mut posterior = self.posterior.lend(likelihood);
        #[cfg(feature = "guided")]
        match &mut self.pcn {
            Some(pcn) => pcn.step(&mut self.chain, &mut posterior, proposal)?,
            None => self.chain.step_given_innovations(&mut posterior, proposal)?,
        };
        #[cfg(not(feature = "guided"))]
        self.chain.step_given_innovations(&mut posterior, proposal)?;
        if self.chain.draw_is_new() {
            let values = self.posterior.values(self.chain.state().0);
            self.draw.iter_mut().zip(self.parameters.free_values(values)).for_each(|(to, value)| *to = value);
        }
        self.digest.add_values(self.draw);
        Some(self.draw)
    }

    /// As [`Chain::end_warm_up`]. The draws are then no longer the job's.
    pub fn end_warm_up(&mut self) {
        self.chain.end_warm_up();
    }

    /// The chain, for its counts.
    pub fn chain(&self) -> &Chain<'a, T> {
        &self.chain
    }

    /// The [`divergences`](Nuts::divergences), if it follows gradients.
    pub fn divergences(&self) -> Option<u32> {
        match &self.mover {
            #[cfg(feature = "nuts")]
            Mover::Nuts(nuts) => Some(nuts.divergences()),
            _ => None,
        }
    }

    /// The innovations of a guided model, and the hidden states that they give at the current draw.
    pub fn latent<'l>(&mut self, likelihood: &'l mut dyn Target<T>) -> Option<&'l mut dyn Latent<T>> {
        self.posterior.lend(&mut *likelihood).log_density(self.chain.state().0);
        likelihood.latent()
    }

    /// The log-likelihood of the chain's state. For a guided model it is Ψ, that of the auxiliary plus the log weight of the path.
    pub fn log_likelihood(&mut self) -> T {
        let (flat, (point, log_density)) =
            (FnTarget::new(self.parameters.elements.len(), |_: &[T]| T::zero()), self.chain.state());
        log_density - self.posterior.lend(flat).log_density(point)
    }

    /// The values of all parameters there.
    pub fn values(&mut self) -> &[T] {
        self.posterior.values(self.chain.state().0)
    }

    /// The values of the free parameters at the chain's best state.
    pub fn best(&mut self) -> impl Iterator<Item = T> {
        self.parameters.free_values(self.posterior.values(self.chain.best().0))
    }

    /// The digest of the draws so far.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Records or plays back a checkpoint, as [`Persist`] does. A new run of the same job and chain that
    /// plays it back goes on with the same draws, whatever the batch of its likelihood.
    pub fn persist(&mut self, likelihood: &mut dyn Target<T>, tape: &mut dyn Tape) {
        self.chain.persist(tape);
        match &mut self.mover {
            Mover::Adaptive(adaptive) => adaptive.persist(tape),
            Mover::Walk(walk) => walk.persist(tape),
            #[cfg(feature = "nuts")]
            Mover::Nuts(nuts) => nuts.persist(tape),
        }
        #[cfg(feature = "guided")]
        self.pcn.iter_mut().for_each(|pcn| pcn.persist(tape));
        likelihood.latent().into_iter().for_each(|latent| latent.persist(tape));
        #[cfg(feature = "augmented")]
        likelihood.augmentation().into_iter().for_each(|hidden| hidden.persist(tape));
        self.draw.persist(tape);
        self.digest.0.persist(tape);
    }
}
