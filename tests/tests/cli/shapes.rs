//! Landmark shapes.

use rootward_core::math::Real;
use rootward_core::nalgebra::{DMatrix, DVector};
use rootward_tests::{assert_near, desk, number};

const ROOT: [[f64; 3]; 3] = [[0.0, 0.0, 0.0], [1.0, 0.2, 0.1], [0.3, 0.9, -0.4]];
const TIP: [[f64; 3]; 3] = [[0.1, -0.2, 0.3], [1.3, 0.1, 0.0], [0.2, 1.2, -0.1]];

#[test]
fn one_step_has_the_dense_density_for_each_kernel_and_number_of_axes() {
    type Kernel = fn(f64) -> f64;
    let kernels: [(&str, Kernel); 3] = [
        ("gaussian", |r| Real::exp(-r * r / 2.0)),
        ("matern32", |r| (1.0 + 3_f64.sqrt() * r) * Real::exp(-3_f64.sqrt() * r)),
        ("matern52", |r| (1.0 + 5_f64.sqrt() * r + 5.0 * r * r / 3.0) * Real::exp(-5_f64.sqrt() * r)),
    ];
    let desk = desk!();
    for ((name, kernel), axes) in kernels.into_iter().zip([2, 3, 2]) {
        let distance = |i: usize, j: usize| {
            (0..axes)
                .map(|axis| (ROOT[i][axis] - ROOT[j][axis]) * (ROOT[i][axis] - ROOT[j][axis]))
                .sum::<f64>()
                .sqrt()
        };
        let flow = DMatrix::from_fn(3, 3, |i, j| 0.3 * kernel(distance(i, j) / 0.8));
        let factor = (&flow * &flow * 2.0 + DMatrix::identity(3, 3) * 0.01).cholesky().unwrap();
        let of_axis = |axis| {
            let change = DVector::from_fn(3, |i, _| TIP[i][axis] - ROOT[i][axis]);
            -0.5 * (change.dot(&factor.solve(&change))
                + Real::ln(factor.determinant())
                + 3.0 * Real::ln(std::f64::consts::TAU))
        };
        // All x first, then all y: the names say which belong together.
        let cells = || (0..axes).flat_map(|axis| (0..3).map(move |i| (i, axis)));
        let header: String = cells().map(|(i, axis)| format!(",{}.{i}", ["X", "Y", "Z"][axis])).collect();
        let row: String = cells().map(|(i, axis)| format!(",{}", TIP[i][axis])).collect();
        desk.write("tree.nwk", "(A:2,B:1);").write("traits.csv", format!("species,size{header}\nA,7{row}\n"));
        let root = format!("{:?}", ROOT.iter().flat_map(|landmark| &landmark[..axes]).collect::<Vec<_>>())
            .replace(' ', "");
        let job = format!(
            "loglik @ --model kunita --kernel {name} --steps 1 --fix amplitude=0.3 --fix width=0.8 --fix noise=0.01 --fix root={root}"
        );
        assert_near(&desk.json(&job)["loglik"], (0..axes).map(of_axis).sum(), 1e-10);
    }
}

#[test]
fn landmarks_that_do_not_feel_each_other_are_brownian_at_every_size() {
    let desk = desk!();
    for (landmarks, axes) in [(9, 3), (20, 2), (32, 3)] {
        desk.text(&format!("simulate --tips 4 --model kunita --landmarks {landmarks} --axes {axes} --fix amplitude=0.01 --fix width=1e-4 --steps 2 --out . --force"), 0);
        let found = desk.json("loglik @ --model kunita --steps 2 --fix amplitude=0.01 --fix width=1e-4");
        let exact = desk.json("loglik @ --columns all --cov isotropic --fix sigma2=1e-4 --reml");
        assert_near(&found["loglik"], number(&exact["loglik"]), 1e-7);
    }
}

#[test]
fn simulated_parameters_and_ancestors_are_recovered_also_from_a_tps_file() {
    let desk = desk!();
    desk.text("simulate --height 2 --degree 4 --model kunita --landmarks 6 --fix amplitude=0.08 --fix width=0.7 --steps 3 --out .", 0);
    let options = "--model kunita --steps 3 --ess 300";
    let posterior = desk.json(&format!("sample @ {options}"));
    for (name, truth) in [("amplitude", 0.08), ("width", 0.7)] {
        let found = &posterior["parameters"][name];
        assert!(number(&found["sd"]) < 0.12 * truth, "{found}");
        assert_near(&found["mean"], truth, 3.0 * number(&found["sd"]));
    }
    let specimen = |line: &str| {
        let cells: Vec<&str> = line.split(',').collect();
        format!(
            "LM=6\n{}ID={}\n",
            cells[1..].chunks(2).map(|pair| pair.join(" ") + "\n").collect::<String>(),
            cells[0]
        )
    };
    desk.write("shapes.tps", desk.read("traits.csv").lines().skip(1).map(specimen).collect::<String>());
    assert_eq!(
        desk.json(&format!("sample --tree tree.nwk --traits shapes.tps {options}"))["digest"],
        posterior["digest"]
    );

    let (states, mut squares) = (desk.json(&format!("states @ {options}")), Vec::new());
    for (line, node) in desk
        .read("states.csv")
        .lines()
        .skip(1)
        .zip(states["nodes"].as_array().unwrap())
        .filter(|(_, node)| node["name"].is_null())
    {
        for (column, truth) in line.split(',').skip(3).enumerate() {
            let error = truth.parse::<f64>().unwrap() - number(&node["mean"][column]);
            squares.push(error * error / number(&node["variance"][column]));
        }
    }
    assert!((35.0..95.0).contains(&squares.iter().sum::<f64>()) && squares.len() == 60, "{squares:?}");
}

#[test]
fn columns_that_make_no_landmarks_are_refused() {
    let desk = desk!();
    desk.write("tree.nwk", "(A:1,B:1);");
    for (table, words) in [
        ("species,a,b,c,d\nA,1,2,3,4\nB,2,3,4,5\n", &["whole landmarks", "--axes"][..]),
        ("species,x1,y1,x2\nA,1,2,3\nB,2,3,4\n", &["whole landmarks"]),
        ("species,x1,y1,x2,y2\nA,1,2,3,4\nB,2,3,4,NA\n", &["\"B\"", "x2", "y2"]),
    ] {
        desk.write("traits.csv", table).refuses("sample @ --model kunita", words);
    }
    desk.refuses(
        "simulate --tips 3 --model kunita --landmarks 33 --fix amplitude=1 --fix width=1",
        &["limit of 32"],
    );
}

#[test]
fn shapes_that_lie_anyhow_are_refused_or_aligned() {
    let desk = desk!();
    desk.text("simulate --tips 6 --model kunita --landmarks 5 --fix amplitude=0.03 --fix width=0.3 --steps 2 --out .", 0);
    let job = "loglik @ --model kunita --steps 1 --fix amplitude=0.02 --fix width=0.2 --fix noise=1e-4 --align procrustes";
    let (before, table) = (desk.json(job), desk.read("traits.csv"));
    let moved = |(row, line): (u8, &str)| {
        let (name, cells) = line.split_once(',').unwrap();
        let (cells, size) =
            (Vec::from_iter(cells.split(',').map(|own| own.parse::<f64>().unwrap())), f64::from(row));
        let (sine, cosine) = (size * rootward_core::math::sin(size), size * rootward_core::math::cos(size));
        let point = |own: &[f64]| {
            format!(",{},{}", cosine * own[0] - sine * own[1] + 3.0 * size, sine * own[0] + cosine * own[1])
        };
        format!("{name}{}\n", cells.chunks(2).map(point).collect::<String>())
    };
    let (header, rows) = table.split_once('\n').unwrap();
    desk.write("traits.csv", format!("{header}\n{}", (1..).zip(rows.lines()).map(moved).collect::<String>()));
    desk.refuses(
        job.trim_end_matches(" --align procrustes"),
        &["shifts, turns and scale", "--align procrustes"],
    );
    assert_near(&desk.json(job)["loglik"], number(&before["loglik"]), 0.05);
}
