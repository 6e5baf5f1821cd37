//! Which column names the tips, and how.

use super::{LOGLIK, TABLE, TREE, apes, assert_clean};

#[test]
fn genus_and_species_are_joined() {
    let desk = apes();
    let table = "Family,Species,Genus,size\nHominidae,niger,Pan,1\nHominidae,erectus,Homo,2\nHominidae,gina,Gorilla,4\n";
    assert_clean(desk.write("traits.csv", table), "");
    assert_clean(&desk, "--names Genus,Species");
    desk.refuses(&format!("{LOGLIK} --names Genus"), &["\"Pan\"", "--names"]);
    assert_eq!(desk.json("simulate @ --names Genus,Species --predictors size --fix beta=1")["rows"], 3);
    // Most rows of a database are not in the tree.
    desk.write("traits.csv", table.to_owned() + &"Felidae,leo,Panthera,9\n".repeat(9));
    assert_clean(&desk, "--drop-unmatched");
    desk.write("tree.nwk", TREE.repeat(2));
    assert_eq!(
        desk.json("states @ --drop-unmatched --fix sigma2=1 --fix root=0")["nodes"][3]["mean"][0],
        2.0
    );
}

#[test]
fn a_later_column_is_taken_only_if_it_agrees_with_the_first() {
    let desk = apes();
    desk.write(
        "traits.csv",
        "old,new,size\nPan niger,Pan_niger,1\nPithecanthropus,Homo_erectus,2\nGorilla gina,Gorilla_gina,4\n",
    );
    assert_clean(&desk, "");
    desk.refuses("fit @ --model mk", &["--columns"]);
    desk.write(
        "traits.csv",
        "rival,name,size\nHomo_erectus,Pan_niger,1\nPanthera,Homo_erectus,2\nPan_niger,Gorilla_gina,4\n",
    );
    desk.refuses(LOGLIK, &["\"rival\" and \"name\"", "--names"]);
    assert_clean(&desk, "--names name");
}

#[test]
fn row_numbers_do_not_pass_for_numbered_tips() {
    let desk = apes();
    desk.write("tree.nwk", "((3:1,1:1):1,2:2);");
    for first in ["", "X"] {
        desk.write("traits.csv", format!("{first},taxon,size\n1,3,1\n2,1,2\n3,2,4\n"));
        desk.refuses(&format!("{LOGLIK} --columns size"), &["\"taxon\"", "--names"]);
        assert_clean(&desk, "--names taxon --columns size");
    }
    assert_clean(desk.write("traits.csv", ",taxon,size\n0,3,1\n1,1,2\n2,2,4\n"), "");
    // Here they are the names, though the counts are numbers of tips too.
    assert_clean(desk.write("traits.csv", ",size,young\n1,2,1\n2,4,1\n3,1,2\n"), "--columns size");
    assert_clean(desk.write("traits.csv", ",size\n1,2\n2,4\n3,1\n"), "");
}

#[test]
fn open_tree_ids_and_image_endings_are_ignored() {
    let desk = apes();
    assert_clean(
        desk.write("traits.csv", TABLE.replace("niger", "niger.jpg").replace("gina", "gina_ott7")),
        "",
    );
    desk.write("tree.nwk", "((Pan_niger_ott1:1,'Homo erectus (species in Metazoa) ott22':1)mrcaott1ott22:1,Gorilla_gina_ott3:2);");
    assert_clean(desk.write("traits.csv", TABLE), "");
    desk.write("traits.csv", TABLE.replace("gina", "gina_ott7")).refuses(LOGLIK, &["Gorilla_gina_ott7"]);
    desk.write("tree.nwk", "(Pan_niger_ott1:1,Pan_niger_ott2:1);").refuses(LOGLIK, &["could be tip"]);
}

#[test]
fn a_name_that_begins_like_a_comment_is_not_lost() {
    let desk = apes();
    desk.write("tree.nwk", "(#1:1,b:1,#3:1);").text("simulate --tree tree.nwk --out sim", 0);
    assert_eq!(desk.json("inspect --tree tree.nwk --traits sim/traits.csv")["traits"]["rows"], 3);
    desk.write("traits.csv", "name,x\nb,1\n#3,2\n").refuses("inspect @", &["line 3", "double quotes"]);
    desk.write("traits.csv", "name,x\nb,1\n\"#3\",2\n##1,4\n");
    assert_eq!(desk.json("inspect @")["traits"]["rows"], 2);
}
