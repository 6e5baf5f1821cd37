//! The spectrum of diffusion coefficients.

use rootward_core::random::{Purpose, Stream};
use rootward_tests::{assert_near, desk, number};

#[test]
fn molecules_that_leave_the_focus_are_counted_once() {
    let (desk, mut dice, mut table) =
        (desk!(), Stream::new(1, 0, Purpose::Simulation), String::from("particle,frame,x,y\n"));
    // A slow track has 10 spots on average and a fast one 2.5, so a fifth of the tracks have half of all spots.
    for track in 0..3000 {
        let ((gamma, survival), mut place) =
            (if track % 5 == 0 { (0.02_f64, 0.9) } else { (2.0, 0.6) }, [0.0; 2]);
        for frame in 0.. {
            place = place.map(|own| own + gamma.sqrt() * dice.normal::<f64>());
            let [x, y] = place.map(|own| own + 0.1 * dice.normal::<f64>());
            table += &format!("{track},{frame},{x},{y}\n");
            if dice.uniform::<f64>() > survival {
                break;
            }
        }
    }
    let job = "fit --tracks spots.csv --exposure 0 --spectrum --pixel-size 1 --frame-time 1";
    let spectrum = desk.write("spots.csv", table).json(&format!("{job} --out run"))["spectra"][0].take();
    let points = spectrum["points"].as_array().unwrap();
    let near = |truth: f64, of: &str| {
        let own = points.iter().filter(|own| (truth / 2.0..truth * 2.0).contains(&number(&own["D"])));
        own.map(|own| number(&own[of])).sum::<f64>().into()
    };
    assert_near(&near(0.01, "fraction"), 0.5, 0.05);
    assert_near(&near(1.0, "fraction"), 0.5, 0.05);
    assert_near(&near(1.0, "track_fraction"), 0.48 / 0.66, 0.05);
    assert_near(&spectrum["noise"], 0.01, 0.002);
    assert_eq!(desk.read("run/spectrum.csv").lines().count(), 1 + points.len());
    desk.refuses(&format!("{job} --populations 2"), &["--spectrum", "--populations"]);
    desk.refuses(&format!("{job} --fix gamma=2"), &["every gamma"]);
}
