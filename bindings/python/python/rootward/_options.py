"""The keywords, for editors and type checkers. `help` on a verb describes those that it takes."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict

Path: TypeAlias = str | PathLike[str]
Texts: TypeAlias = str | Sequence[str] | None
Assignments: TypeAlias = Mapping[str, Any] | Texts
Progress: TypeAlias = bool | Callable[[float], object] | None


class Options(TypedDict, total=False):
    """The options of the command line, with `_` for `-`. `None` leaves a default as it is."""

    # Inputs, of the kinds that the manual lists
    tree: Any
    traits: Any
    series: Any
    tracks: Any
    at: Any
    # Data
    tree_index: int | None
    skip_trees: int | str | None
    root_at: Texts
    min_length: float | None
    names: Texts
    drop_unmatched: bool
    time: str | None
    na: float | Texts | Sequence[float]
    columns: Texts
    se: Texts
    predictors: Texts
    reference: Assignments
    versus: Texts | Sequence[Sequence[str]]
    one_slope: bool
    log: Texts
    # Tracks
    exposure: float | Sequence[float] | None
    particle: Texts
    frame: str | None
    min_spots: int | None
    frame_time: float | Sequence[float] | None
    pixel_size: float | None
    velocity: bool
    offset: bool
    per_axis: bool
    populations: int | Sequence[int] | None
    switching: bool
    history: int | None
    tie: Texts
    knots: int | None
    levels_off: bool
    # Model
    model: Texts
    models: Texts
    cov: Literal["full", "diagonal", "isotropic"] | None
    pull: Literal["full", "diagonal", "isotropic"] | None
    stationary_root: bool
    noise: Literal["none", "isotropic", "diagonal", "full"] | None
    rates: Texts
    hidden_rates: int | Sequence[int] | None
    root_states: Literal["uniform", "stationary", "fitzjohn"] | None
    family: Texts
    trials: int | str | None
    states: Texts | Sequence[int]
    fix: Assignments
    prior: Assignments
    priors: Assignments
    derive: Assignments
    precision: Literal["f64", "f32"] | None
    # Regimes and shifts
    painted: bool
    regimes: str | None
    vary: Texts
    shifts: Literal["theta", "sigma2"] | None
    # Diffusions and shapes
    drift: Texts
    diffusion: Texts | Sequence[Sequence[str]]
    hidden: Texts
    observe: Assignments
    bounds: Assignments
    kernel: Texts
    axes: int | None
    align: Literal["procrustes", "none"] | None
    steps: int | None
    max_step: float | None
    method: Literal["exact", "guided"] | None
    # What to simulate on
    height: int | None
    degree: int | None
    tips: int | None
    times: int | None
    frames: int | None
    track_count: int | None
    missing: float | None
    datasets: int | None
    landmarks: int | None
    # Results
    reml: bool
    no_intervals: bool
    residuals: bool
    each_track: bool
    cells: str | None
    spectrum: bool
    each: bool
    shard: str | None
    prior_only: bool
    joint_draws: int | None
    paths: bool
    maps: int | None
    no_evidence: bool
    # Run
    seed: int | None
    chains: int | None
    ess: int | None
    draws: int | None
    max_time: float | None
    burn_in: int | None
    thin: int | None
    sampler: Literal["independent", "nuts"] | None
    walk: Literal["joint", "single"] | None
    step: Assignments
    pcn: float | None
    from_fit: bool
    memory: int | None
    particles: int | None
    # Output
    out: Path | None
    force: bool
    no_report: bool
    threads: int | None
    progress: Progress
