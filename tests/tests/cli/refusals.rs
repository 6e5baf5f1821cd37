//! Bad input gets status 2, and a message with the cause and the remedy.

use rootward_tests::desk;

use crate::TREE;

const TABLE: &str = "name,x,y,se\nA,1,2,0.1\nB,2.5,0,-1\nC,-0.5,1,0.2\n";

#[test]
fn mistakes_in_options() {
    let desk = desk!();
    desk.write("tree.nwk", TREE).write("traits.csv", TABLE);
    let cases: &[(&str, &[&str])] = &[
        ("--fix sigma=1", &["sigma", "Did you mean sigma2"]),
        ("--fix sigma2", &["cannot be read", "sigma2=0.5"]),
        ("--fix sigma2=inf", &["finite"]),
        ("--fix sigma2=-1", &["sigma2[1,1] is -1", "range"]),
        ("--fix sigma2=[[1,2],[2,1]]", &["not positive semidefinite"]),
        ("--fix sigma2=[[1,0.1],[0.2,1]]", &["not symmetric"]),
        ("--fix root=[1,2,3]", &["2 columns"]),
        ("--fix root[3]=1", &["no column", "1 to 2"]),
        ("--fix root=0 --prior root=flat", &["already set by --fix"]),
        ("--fix root[1]=root[2] --fix root[2]=root[1]", &["circle"]),
        ("--cov diagonal --fix sigma2[1,2]=0.1", &["diagonal", "--cov full"]),
        ("--cov isotropic --fix sigma2=[1,2]", &["one number for all"]),
        ("--noise none --fix noise=1", &["--noise none"]),
        ("--prior sigma2=invgamma(3,2)", &["Did you mean inv_gamma"]),
        ("--prior sigma2=gamma(3)", &["gamma(shape,rate)"]),
        ("--prior sigma2=gamma(3,-1)", &["out of range"]),
        ("--prior sigma2=uniform(-2,-1)", &["no mass"]),
        ("--prior sigma2[1,2]=normal(0,1)", &["lkj"]),
        ("--prior root=lkj(1)", &["full covariance"]),
        ("--prior sigma2=inv_wishart(1,1)", &["more than 1 degrees"]),
        ("--prior sigma2=inv_wishart(4,1) --prior sigma2[1,1]=flat", &["already sets"]),
        ("--fix sigma2=1 --fix root=0", &["nothing to sample"]),
        ("--fix sigma2=0", &["no parameter values"]),
        ("--walk joint --step sigma2=1", &["no positive step for root[1]"]),
        ("--model lambda --fix lambda=1.5", &["lambda is 1.5", "range"]),
        ("--model ou --fix alpha=-1", &["alpha is -1"]),
        ("--model ou --stationary-root --fix root=0", &["stationary"]),
        ("--stationary-root", &["--model ou"]),
        ("--model bm,ou", &["compare"]),
        ("--fix beta=1", &["--predictors"]),
        ("--predictors se --fix beta[size]=1", &["no such index", "beta[se]"]),
        ("--predictors x", &["used twice"]),
        ("--chains 0", &["--chains"]),
        ("--draws 4000000000", &["--thin"]),
        ("--board esp32 --emulate", &["esp32", "stm32f405"]),
        ("--se se", &["1 columns, for 2 traits"]),
    ];
    for (options, words) in cases {
        desk.refuses(&format!("sample @ --columns x,y {options}"), words);
    }
    desk.refuses("loglik @ --columns x --fix sigma2=1", &["no value for root", "--fix"]);
    desk.refuses("states @ --columns x --fix sigma2=0 --fix root=0", &["no density"]);
    desk.refuses("simulate --height 30 --degree 10", &["limit"]);
}

#[test]
fn mistakes_in_data() {
    let desk = desk!();
    desk.write("tree.nwk", TREE).write("traits.csv", TABLE);
    desk.refuses("sample @", &["traits.csv", "\"x\", \"y\"", "--columns"]);
    desk.refuses("sample @ --columns x,x", &["used twice"]);
    desk.refuses("sample @ --columns x --se se", &["traits.csv, line 3", "\"-1\""]);
    desk.refuses("sample --tree tree.nwk", &["--traits"]);
    desk.refuses("sample --tree absent.nwk --traits traits.csv", &["absent.nwk"]);
    desk.write("at.csv", "sigma2,root\n1,0\n-2,0\n")
        .refuses("loglik @ --columns x --at at.csv", &["at.csv, line 3", "-2"]);
    desk.write("tree.nwk", TREE.repeat(2)).refuses("loglik @ --columns x", &["2 trees", "--tree-index"]);
    desk.write("tree.nwk", "((A:0,B:0):1,C:2);")
        .refuses("sample @ --columns x", &["\"A\" and \"B\"", "--noise"]);
    desk.write("tree.nwk", TREE);
    desk.write("traits.csv", "name,x\nA,1\nA,2\n")
        .refuses("sample @", &["\"A\" has several rows", "--noise"]);
    desk.write("traits.csv", "name,x\nA,1e20\nB,-1e20\n")
        .refuses("sample @ --precision f32", &["--precision f64"]);
    desk.write("traits.csv", "name,x\nA,1e308\nB,-1e308\n").refuses("sample @", &["beyond the range"]);
}

#[test]
fn a_verb_shows_and_takes_only_the_options_that_apply_to_it() {
    let desk = desk!();
    for (verb, own, other) in [
        ("fit", "--reml", "--chains"),
        ("sample", "--chains", "--reml"),
        ("loglik", "--at", "--ess"),
        ("inspect", "--tree", "--fix"),
    ] {
        let help = desk.text(&format!("{verb} --help"), 0);
        let shows = |option| help.lines().any(|line| line.split_whitespace().next() == Some(option));
        assert!(shows(own) && !shows(other), "{help}");
        desk.refuses(&format!("{verb} @anole {other}=1"), &[other]);
    }
}
