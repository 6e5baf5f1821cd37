//! Whether the model fits, and the figure of a regression.

use rootward_tests::{Desk, desk};

/// The value of the data and p, of each statistic in the report of `job`.
fn checks(desk: &Desk, job: &str) -> Vec<(String, f64, f64)> {
    desk.text(&format!("{job} --out run --force"), 0);
    let page = desk.read("run/report.html");
    let table = page.split_once("statistic of the contrasts").unwrap().1.split_once("</table>").unwrap().0;
    let row = |row: &str| {
        let cells = Vec::from_iter(row.split("<td>").skip(1).map(|cell| cell.split_once('<').unwrap().0));
        (cells[0].to_owned(), cells[1].parse().unwrap(), cells[4].parse().unwrap())
    };
    table.split("<tr>").skip(1).map(row).collect()
}

#[test]
fn contrasts_are_standard_normal_under_every_process() {
    let desk = desk!();
    let pull = "--columns a,b,c --model ou --fix alpha=[[2,1,0],[0,1,0],[0.5,0,3]] --fix theta=1";
    for model in [
        "--model eb --fix rate_change=-0.5",
        "--model lambda --fix lambda=0.6",
        "--model trend --fix velocity=3",
        pull,
    ] {
        let model = format!("{model} --fix sigma2=2 --fix root=0 --fix noise=0.3");
        desk.text(&format!("simulate --tips 1500 {model} --out . --force"), 0);
        let all = checks(&desk, &format!("states @ {model}"));
        assert!(
            all.len().is_multiple_of(6) && all.iter().filter(|own| own.2 < 0.01).count() <= 1,
            "{model}: {all:?}"
        );
        assert!(all.iter().step_by(6).all(|own| (own.1 - 1.0).abs() < 0.12), "{model}: {all:?}");
    }
}

#[test]
fn a_wrong_model_is_found_out() {
    let desk = desk!();
    desk.text("simulate --tips 200 --model eb --fix rate_change=-1.5 --out .", 0);
    for verb in ["fit", "sample"] {
        let all = checks(&desk, &format!("{verb} @"));
        assert!(
            all.iter().any(|(name, slope, p)| name.contains("S.hgt") && *slope < 0.0 && *p < 0.01),
            "{all:?}"
        );
        assert!(desk.read("run/report.html").contains("the rate changes with time"));
        assert!(checks(&desk, &format!("{verb} @ --model eb")).iter().all(|own| own.2 > 0.01));
    }
    desk.text("fit @anole --columns ecomorph --model mk --out run --force", 0);
    assert!(desk.read("run/report.html").contains("no standardised contrasts"));
}

#[test]
fn figures_come_before_the_traces_and_traits_have_their_names() {
    let desk = desk!();
    desk.text("sample @anole --columns HLL,TL --predictors SVL,ecomorph --ess 200 --out run", 0);
    let page = desk.read("run/report.html");
    let places =
        ["HLL against SVL", "TL by ecomorph", "Residuals of TL", "Does the model fit?", "Traces and"]
            .map(|text| page.find(text).unwrap());
    assert!(places.is_sorted() && !page.contains("NaN"));
    for name in ["sigma2[HLL,TL]", "correlation[HLL,TL]", "beta[SVL,TL]"] {
        assert!(
            page.contains(&format!("<td>{name}</td>")) && page.contains(&format!("<title>{name}</title>")),
            "{name}"
        );
    }
    assert!(desk.read("run/summary.json").contains("sigma2[1,2]"));
}
