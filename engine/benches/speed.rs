//! The library's hot paths. `cargo bench` reports each as a rate of tips, nodes, increments, steps or draws.

use divan::Bencher;
use divan::counter::ItemsCount;
use rootward_core::Arena;
use rootward_core::bffg::guided::{
    Diffusion, Euler, Extent, FnProcess, Guided, GuidedTree, Layout, Root, TimeGrid,
};
use rootward_core::bffg::{Gaussian, LinearTree, Message};
use rootward_core::infer::{
    Adaptive, Chain, Chart, FnTarget, Function, LaneDensity, Latent, Optimiser, Parameter, Parameters, Prior,
    ProfileQuery, Profiler, Schedule, Search, Start, Target,
};
use rootward_core::math::sin;
use rootward_core::model::Shape;
use rootward_core::model::character::{CharacterData, CharacterLikelihood, CharacterModel, Rates};
use rootward_core::model::gaussian::{Block, ProcessKind, Route, TraitData, TraitLikelihood, TraitModel};
use rootward_core::nalgebra::{Matrix2, SVector, Vector2};
use rootward_core::random::{Purpose, Stream};
use rootward_core::track::{Camera, Head, PowerLaw, Storage, Tracks};
use rootward_core::tree::{Branch, Edge, Merge, Plan, Planner, Subtree, Tree};
use rootward_engine::inference::diagnostics::Summary;
use rootward_engine::lanes::Float;
use rootward_engine::read::{Phylogeny, TreeFile};
use rootward_engine::synthetic::{balanced, ladder, yule};

fn main() {
    divan::main();
}

#[derive(Clone, Copy, Debug)]
enum Form {
    Random(u32),
    Star(u32),
    Ladder(u32),
}

impl Form {
    fn tree(self) -> Phylogeny {
        match self {
            Self::Random(tips) => yule(tips, 1).unwrap(),
            Self::Star(tips) => balanced(1, tips).unwrap(),
            Self::Ladder(tips) => ladder(tips).unwrap(),
        }
    }
}

fn noisy(columns: u16) -> TraitModel {
    TraitModel {
        rate_shape: Shape::Symmetric,
        pull_shape: Shape::Symmetric,
        noise_shape: Shape::Symmetric,
        ..TraitModel::new(ProcessKind::Brownian, columns)
    }
}

/// A unit diagonal and 0.3 elsewhere, for every matrix.
fn values(model: &TraitModel) -> Vec<f64> {
    let mut values = vec![0.3; model.values()];
    for span in [model.rate(), model.noise(), model.process_parameter()] {
        (0..span.columns).filter_map(|i| span.index(i, i)).for_each(|index| values[index] = 1.0);
    }
    values
}

fn with_plan(form: Form, window: usize, work: impl FnOnce(Plan<'_, f64>)) {
    let tree = form.tree();
    let tips: Vec<u32> =
        (0..).zip(tree.is_tip()).filter_map(|(node, is_tip)| is_tip.then_some(node)).collect();
    let count = tips.len();
    let planner = Planner {
        order: &mut vec![0; count],
        merges: &mut vec![Merge::default(); count - 1],
        times: &mut vec![[0.0; 3]; count - 1],
        indices: &mut vec![0; tree.parents.len()],
        subtrees: &mut vec![Subtree::default(); 2 * count - 1],
    };
    work(planner.plan(&Tree::new(&tree.parents, &tree.lengths).unwrap(), &tips, window).unwrap());
}

/// Of independent normal values.
fn with_likelihood(
    form: Form,
    model: TraitModel,
    missing: f64,
    work: impl FnOnce(&TraitLikelihood<'_, f64>, usize),
) {
    let (route, mut stream) =
        (Route::fastest(&model, missing == 0.0, false), Stream::new(1, 0, Purpose::Simulation));
    with_plan(form, route.window(), |Plan { merges, times, stem }| {
        let tips = merges.len() + 1;
        let cell = |_| if stream.uniform::<f64>() < missing { f64::NAN } else { stream.normal() };
        let data = TraitData {
            blocks: &[Block { first_column: 0, columns: model.columns, observations: tips as u32, stem }],
            merges,
            times,
            values: &(0..tips * usize::from(model.columns)).map(cell).collect::<Vec<_>>(),
            errors: &[],
        };
        let mut storage = vec![0.0; TraitLikelihood::room(&model, route, &data).0];
        work(&TraitLikelihood::new(model, route, data, &mut Arena::new(&mut storage)).unwrap(), tips);
    });
}

/// Counts tips times points.
fn bench_points(bencher: Bencher, likelihood: &(impl LaneDensity<f64> + Sync), tips: usize, points: &[f64]) {
    let (mut evaluator, mut densities) =
        (f64::evaluator(likelihood), vec![0.0; points.len() / likelihood.dimension()]);
    bencher
        .counter(ItemsCount::new(tips * densities.len()))
        .bench_local(|| evaluator.log_densities(points, &mut densities));
    assert!(densities.iter().all(|density| density.is_finite()));
}

fn bench_likelihood(bencher: Bencher, form: Form, model: TraitModel, missing: f64, points: usize) {
    with_likelihood(form, model, missing, |likelihood, tips| {
        bench_points(bencher, likelihood, tips, &values(&model).repeat(points))
    });
}

#[divan::bench(consts = [1, 8], args = [Form::Random(1000), Form::Random(1_000_000), Form::Star(1000), Form::Ladder(1000)])]
fn one_trait<const POINTS: usize>(bencher: Bencher, form: Form) {
    bench_likelihood(bencher, form, noisy(1), 0.0, POINTS);
}

#[divan::bench(consts = [1, 8], args = [2, 4, 8])]
fn complete_traits<const POINTS: usize>(bencher: Bencher, columns: u16) {
    bench_likelihood(bencher, Form::Random(1000), noisy(columns), 0.0, POINTS);
}

#[divan::bench(consts = [1, 8], args = [2, 4, 8])]
fn traits_with_gaps<const POINTS: usize>(bencher: Bencher, columns: u16) {
    bench_likelihood(bencher, Form::Random(1000), noisy(columns), 0.25, POINTS);
}

#[divan::bench(consts = [1, 8], args = [1, 2, 4])]
fn pulled_traits<const POINTS: usize>(bencher: Bencher, columns: u16) {
    bench_likelihood(
        bencher,
        Form::Random(1000),
        TraitModel { process: ProcessKind::OrnsteinUhlenbeck, ..noisy(columns) },
        0.0,
        POINTS,
    );
}

#[divan::bench(consts = [1, 8], args = [ProcessKind::EarlyBurst, ProcessKind::Lambda])]
fn other_processes<const POINTS: usize>(bencher: Bencher, process: ProcessKind) {
    bench_likelihood(bencher, Form::Random(1000), TraitModel { process, ..noisy(1) }, 0.0, POINTS);
}

/// One model of each route, as its process, its columns, whether it has noise, and its share of missing cells.
const DIFFERENTIATED: [(ProcessKind, u16, bool, f64); 8] = [
    (ProcessKind::Brownian, 8, false, 0.0),
    (ProcessKind::Brownian, 1, true, 0.0),
    (ProcessKind::OrnsteinUhlenbeck, 1, true, 0.0),
    (ProcessKind::EarlyBurst, 1, false, 0.0),
    (ProcessKind::Brownian, 4, true, 0.0),
    (ProcessKind::Brownian, 8, true, 0.6),
    (ProcessKind::OrnsteinUhlenbeck, 4, false, 0.0),
    (ProcessKind::OrnsteinUhlenbeck, 4, true, 0.25),
];

/// Each model without its gradient and then with it, which should take at most four times as long. Counts tips times points.
#[divan::bench(consts = [1, 8], args = DIFFERENTIATED.into_iter().flat_map(|case| [(case, false), (case, true)]))]
fn likelihood_and_gradient<const POINTS: usize>(
    bencher: Bencher,
    case: ((ProcessKind, u16, bool, f64), bool),
) {
    let ((process, columns, has_noise, missing), with_gradient) = case;
    let noise_shape = if has_noise { Shape::Symmetric } else { Shape::Absent };
    let model = TraitModel { process, noise_shape, ..noisy(columns) };
    let points = values(&model).repeat(POINTS);
    with_likelihood(Form::Random(1000), model, missing, |likelihood, tips| {
        if !with_gradient {
            return bench_points(bencher, likelihood, tips, &points);
        }
        let (mut evaluator, mut gradients) = (f64::evaluator(likelihood), points.clone());
        bencher
            .counter(ItemsCount::new(tips * POINTS))
            .bench_local(|| evaluator.gradients(&points, &mut gradients, &mut [0.0; POINTS]).unwrap());
        assert!(gradients.iter().all(|derivative| derivative.is_finite()));
    });
}

#[divan::bench(consts = [1, 8], args = [Rates::Equal, Rates::All])]
fn three_states<const POINTS: usize>(bencher: Bencher, rates: Rates) {
    let (model, mut stream) = (
        CharacterModel { rates, states: 3, root: Default::default() },
        Stream::new(1, 0, Purpose::Simulation),
    );
    let sets: Vec<u64> = (0..1000).map(|_| 1 << stream.index(3)).collect();
    with_plan(Form::Random(1000), 1, |plan| {
        let likelihood = CharacterLikelihood::new(model, CharacterData { plan, sets: &sets }).unwrap();
        bench_points(bencher, &likelihood, sets.len(), &vec![0.3; POINTS * model.values()]);
    });
}

/// The maximum of `bm` with noise, and both ends for each of its three parameters. Counts tips.
#[divan::bench(args = [Form::Random(1000), Form::Random(100_000)], sample_count = 10)]
fn fit_and_profile(bencher: Bencher, form: Form) {
    let (model, mut elements) = (noisy(1), [Parameter::free(Prior::flat()); 3]);
    for span in [model.rate(), model.noise()] {
        elements[span.start] = elements[span.start].within(0.0, f64::INFINITY).unwrap();
    }
    let chart = Chart::new(Parameters::new(&elements).unwrap(), &[1.0; 3]).unwrap();
    with_likelihood(form, model, 0.0, |likelihood, tips| {
        let mut target = f64::evaluator(likelihood);
        let mut storage = vec![0.0; Optimiser::room(&chart, 8) + Profiler::room(&chart, 8)];
        bencher.counter(ItemsCount::new(tips)).bench_local(|| {
            let mut arena = Arena::new(&mut storage);
            let mut optimiser = Optimiser::new(chart, 8, &mut arena).unwrap();
            optimiser.maximise(&mut *target, Search::default(), &mut |_| ()).unwrap();
            let mut profiler = Profiler::new(chart, 8, &mut arena).unwrap();
            [0, 1, 2, 3, 4, 5].map(|end| {
                let (upper, bounds) = (end % 2 == 1, <[f64; 2]>::from(elements[end / 2].bounds()));
                let aim = ProfileQuery {
                    function: Function { value: &|values| values[end / 2], gradient: None },
                    upper,
                    bound: bounds[end % 2],
                    size: 1.0,
                };
                profiler.end(&mut *target, optimiser.maximum(), &[], aim)
            })
        });
    });
}

/// Counts nodes.
#[divan::bench(consts = [1, 4])]
fn filter_and_smooth<const D: usize>(bencher: Bencher) {
    let (tree, model) = (Form::Random(1000).tree(), noisy(D as u16));
    let traits = model.at::<f64, D>(&values(&model), 0);
    let transition = |edge: Edge<f64>| {
        traits.transition(Branch { index: 0, start: 0.0, length: edge.length, terminal: false })
    };
    let process =
        LinearTree { tree: Tree::new(&tree.parents, &tree.lengths).unwrap(), root: traits.root, transition };
    let observed = |is_tip| if is_tip { Message::exact(&SVector::repeat(1.0)) } else { Message::unknown() };
    let messages: Vec<_> = tree.is_tip().into_iter().map(observed).collect();
    let mut states = vec![Gaussian::point(SVector::zeros()); messages.len()];
    bencher.counter(ItemsCount::new(messages.len())).with_inputs(|| messages.clone()).bench_local_refs(
        |messages| process.filter(messages).and_then(|_| process.smooth(messages, &mut states)),
    );
}

/// The sampler's own cost, on a target that costs nearly nothing. Counts steps.
#[divan::bench(args = [1, 14])]
fn sampler_step(bencher: Bencher, dimension: usize) {
    let mut target = FnTarget::new(dimension, |x: &[f64]| x.iter().map(|x| -0.5 * x * x).sum());
    let mut storage = vec![0.0; Chain::<f64>::room(dimension) + Adaptive::<f64>::room(dimension, 8)];
    let (mut arena, ones) = (Arena::new(&mut storage), vec![1.0; dimension]);
    let start = Start { seed: 1, chain: 0, centre: &ones, spread: &ones };
    let mut chain = Chain::new(&mut target, &start, Schedule { burn_in: 1000, thin: 1 }, &mut arena).unwrap();
    let mut proposal = Adaptive::new(&start, 8, &mut arena).unwrap();
    while chain.step(&mut target, &mut proposal).is_none() {}
    bencher.counter(ItemsCount::new(1_u8)).bench_local(|| chain.step(&mut target, &mut proposal).is_some());
}

/// Counts draws.
#[divan::bench]
fn summary(bencher: Bencher) {
    let mut stream = Stream::new(1, 0, Purpose::Simulation);
    let chains: Vec<Vec<f64>> = (0..4).map(|_| (0..25_000).map(|_| stream.normal()).collect()).collect();
    bencher.counter(ItemsCount::new(100_000_u32)).bench(|| Summary::of(&chains));
}

/// Counts tips.
#[divan::bench]
fn read_newick(bencher: Bencher) {
    let text = Form::Random(100_000).tree().to_newick();
    bencher
        .counter(ItemsCount::new(100_000_u32))
        .bench(|| TreeFile::from_text("tree", &text).and_then(|file| file.tree(0)));
}

/// Complete tracks, as (count, increments), with blur and noise. Counts increments.
#[divan::bench(args = [(20, 100), (1000, 10), (1, 2000)])]
fn tracks(bencher: Bencher<'_, '_>, (count, length): (usize, u32)) {
    let heads = vec![Head { storage: Storage::Filled, length, marks: 0 }; count];
    let mut values = vec![0.0_f64; count * length as usize];
    Stream::new(1, 0, Purpose::Simulation).fill_normal(&mut values);
    let tracks = Tracks { axes: 1, heads: &heads, values: &values, ..Tracks::default() };
    let (camera, mut scratch) = (Camera { exposure: 1.0, noise: 0.1 }, vec![0.0; tracks.scratch()]);
    bencher.counter(ItemsCount::new(values.len())).bench_local(|| {
        let curve = PowerLaw::new(1.0, divan::black_box(0.7), camera.exposure);
        tracks.log_likelihood(&curve, camera, [0.0; 3], &mut scratch).unwrap()
    });
}

struct Sine(f64);

impl Diffusion<f64, 2> for Sine {
    #[inline(always)]
    fn drift(&self, _: f64, state: &Vector2<f64>) -> Vector2<f64> {
        -Vector2::new(sin(state.x), sin(state.y))
    }

    fn diffusion(&self, _: f64, _: &Vector2<f64>) -> Matrix2<f64> {
        Matrix2::identity() * self.0
    }
}

/// A filter and a guided pass, on 110 edges of 100 steps in two dimensions. Counts steps.
#[divan::bench]
fn guided_diffusion(bencher: Bencher<'_, '_>) {
    let (tree, mut stream) = (balanced(2, 10).unwrap(), Stream::new(1, 0, Purpose::Simulation));
    let observe = |is_tip| {
        let value = Vector2::from_fn(|_, _| if is_tip { stream.normal() } else { f64::NAN });
        Message::noisy(&value, &(Matrix2::identity() * 0.01))
    };
    let (data, steps): (Vec<_>, _) = (tree.is_tip().into_iter().map(observe).collect(), [100; 111]);
    let family = FnProcess::new(1, |values: &[f64]| GuidedTree {
        kernel: Euler(Sine(values[0])),
        root: Root::Known(Vector2::zeros()),
        data: &data[..],
    });
    let mut storage =
        vec![0.0; TimeGrid::<f64>::room(111) + Extent::of(&steps).room(Layout::of::<2, 1>(), 1)];
    let mut arena = Arena::new(&mut storage);
    let grid = TimeGrid::new(Tree::new(&tree.parents, &tree.lengths).unwrap(), &steps, &mut arena).unwrap();
    let mut guided = Guided::new(grid, family, &mut arena).unwrap();
    for _ in 0..20 {
        stream.fill_normal(guided.innovations(0..111));
        guided.log_density(&[1.0]);
        guided.watch();
    }
    guided.adapt();
    bencher
        .counter(ItemsCount::new(11_000_u32))
        .bench_local(|| guided.log_density(&[0.9 + 0.2 * stream.uniform::<f64>()]));
}
