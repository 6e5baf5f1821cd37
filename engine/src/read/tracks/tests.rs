//! Tests of the track reader.

use proptest::prelude::*;

use super::*;
use crate::read::tests::{assert_refused, mangled, render, seeded};

const PLAIN: &str = "particle,frame,x,y\n2,3,1,5\n2,5,1.5,4.5\n10,4,9,8\n";
const TRACKMATE: &str = "LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME
Label,Spot ID,Track ID,X,Y,Z,T,Frame
Label,Spot ID,Track ID,X,Y,Z,T,Frame
,,,(micron),(micron),(micron),(sec),
ID1,1,10,9,8,0.0,0.4,4
ID2,2,2,1.5,4.5,0.0,0.5,5
ID3,3,,7,7,0.0,0.1,1
ID4,4,2,1,5,0.0,0.3,3
";
const XML: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<Tracks nTracks="2" spaceUnits="&#181;m" frameInterval="20.0" timeUnits="ms">
  <particle nSpots="2">
    <detection t="5" x="1.5" y="4.5" z="0.0" />
    <detection t="3" x="1" y="5" z="0.0" />
  </particle>
  <particle nSpots="1"><detection t="4" x="9" y="8" z="0.0" /></particle>
</Tracks>
"#;
const SESSION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<TrackMate version="7.11.1">
  <Log>quality &gt; 3</Log>
  <Model spatialunits="micron" timeunits="sec">
    <AllSpots nspots="7">
      <SpotsInFrame frame="3">
        <Spot ID="11" VISIBILITY="1" POSITION_T="1.5" FRAME="3" POSITION_X="1" POSITION_Y="5" POSITION_Z="0.0" />
        <Spot ID="12" VISIBILITY="1" POSITION_T="1.5" FRAME="3" POSITION_X="7" POSITION_Y="7" POSITION_Z="1.0" />
        <Spot ID="13" VISIBILITY="0" POSITION_T="1.5" FRAME="3" POSITION_X="6" POSITION_Y="6" POSITION_Z="0.0" />
      </SpotsInFrame>
      <SpotsInFrame frame="5">
        <Spot ID="14" VISIBILITY="1" POSITION_T="2.5" FRAME="5" POSITION_X="8" POSITION_Y="7" POSITION_Z="0.0" />
        <Spot ID="15" VISIBILITY="1" POSITION_T="2.5" FRAME="5" POSITION_X="1.5" POSITION_Y="4.5" POSITION_Z="0.0">0.1 0.2</Spot>
        <Spot ID="16" VISIBILITY="1" POSITION_T="2.5" FRAME="5" POSITION_X="3" POSITION_Y="3" POSITION_Z="0.0" />
      </SpotsInFrame>
    </AllSpots>
    <AllTracks>
      <Track name="Track_1" TRACK_ID="1"><Edge SPOT_SOURCE_ID="12" SPOT_TARGET_ID="14" /></Track>
      <Track name="Track_2" TRACK_ID="2"><Edge SPOT_SOURCE_ID="15" SPOT_TARGET_ID="11" /></Track>
    </AllTracks>
    <FilteredTracks><TrackID TRACK_ID="2" /></FilteredTracks>
  </Model>
</TrackMate>
"#;
const IMARIS: &str = " \nPosition\n ==================== \n\
Position X,Position Y,Position Z,Unit,Category,Collection,Time,TrackID,ID,
1,5,0,um,Spot,Position,3,2,0,
7,7,0,um,Spot,Position,3,,1,
9,8,0,um,Spot,Position,4,10,2,
1.5,4.5,0,um,Spot,Position,5,2,3,
";
const TWO_LOCI: &str = "particle,frame,x,y,z,x2,y2\n1,0,1,2,0,4,4\n1,1,1,2,0,2,7\n1,2,1,2,0,,7\n";

fn read(text: &str) -> Result<TrackFile> {
    read_axes(text, &[])
}

fn read_axes(text: &str, axes: &[&str]) -> Result<TrackFile> {
    let coordinates = axes.iter().map(|&axis| axis.into()).collect();
    TrackFile::from_text("spots", text, &TrackColumns { coordinates, ..TrackColumns::default() })
}

fn track(id: &str, frames: &[i64], positions: &[f64]) -> Track {
    Track { id: id.into(), frames: frames.into(), positions: positions.into(), ..Track::default() }
}

fn expected(ids: [&str; 2]) -> [Track; 2] {
    [track(ids[0], &[3, 5], &[1.0, 5.0, 1.5, 4.5]), track(ids[1], &[4], &[9.0, 8.0])]
}

#[track_caller]
fn assert_units(text: &str, length: Option<&str>, seconds: Option<f64>) {
    let file = read(text).unwrap();
    assert_eq!((file.length_unit.as_deref(), file.frame_seconds), (length, seconds));
}

#[test]
fn every_layout_gives_the_same_tracks() {
    let regional = TRACKMATE.replace(',', ";").replace('.', ",").replace('\n', "\r\n");
    for (text, unlinked) in [
        (PLAIN, 0),
        (TRACKMATE, 1),
        (&regional, 1),
        (&TRACKMATE.replace("3,,7", "3,ø,7"), 1),
        (&TRACKMATE.replace("3,,7", "3,Ã¸,7"), 1),
        (IMARIS, 1),
        (&IMARIS.replace("TrackID", "Parent"), 1),
        (&IMARIS.replace("Time", "Time Index"), 1),
        (&PLAIN.replace("particle,frame,x,y", "track.id,frame,x [nm],y [nm]"), 0),
        (&PLAIN.replace("particle,frame,x,y", "Track n°,Slice n°,X (a.u.),Y (a.u.)"), 0),
        ("particle,frame,x_um,x,y\n2,3,0,1,5\n2,5,1,1.5,4.5\n10,4,2,9,8\n", 0),
        (TRACKMATE.split_once('\n').unwrap().1, 1),
        ("TRACK_ID,POSITION_X,POSITION_Y,FRAME\nNone,0,0,3\nNone,0,0,3\n2,1,5,3\n2,1.5,4.5,5\n10,9,8,4\n", 2),
        (",y,x,frame,particle\n0,5,1,3.0,2.0\n1,8,9,4.0,1e1\n2,4.5,1.5,5.0,2\n", 0),
        ("frame,y,x,frame,particle\n3,5,1,3.0,2\n4,8,9,4.0,10\n5,4.5,1.5,5.0,2\n", 0),
        ("y,x,frame,trajectory\n5,1,3,2\n0,0,3,-1\n1,1,3,-1.0\n8,9,4,10\n4.5,1.5,5,2\n", 2),
        (
            " \tTrajectory\tFrame\tx\ty\tz\tm0\n1\t2\t3\t1\t5\t0\t4\n2\t2\t5\t1.5\t4.5\t0\t4\n3\t10\t4\t9\t8\t0\t4\n",
            0,
        ),
        ("particle,frame,x,y,z\n2,3,1,5,\n2,4,NaN,1,\n2,5,1.5,4.5,\n7,1,,,\n10,4,9,8,\n", 0),
    ] {
        let file = read(text).unwrap();
        assert_eq!(file.axes, ["x", "y"], "{text}");
        assert_eq!(file.tracks, expected(["2", "10"]), "{text}");
        assert_eq!((file.unlinked, file.two_loci), (unlinked, false), "{text}");
    }
    assert_eq!(read(XML).unwrap().tracks, expected(["0", "1"]));
}

#[test]
fn units_are_only_those_that_the_file_states() {
    assert_units(PLAIN, None, None);
    assert_units(TRACKMATE, Some("µm"), Some(0.1));
    assert_units(&TRACKMATE.replace("micron", "nm").replace("sec", "min"), Some("nm"), Some(6.0));
    assert_units(&TRACKMATE.replace("micron", "pixel").replace("sec", "frame"), None, None);
    assert_units(&TRACKMATE.replace("0.4,", "0.49,"), Some("µm"), None);
    assert_units(XML, Some("µm"), Some(0.02));
    assert_units(&XML.replace("&#181;m", "pixels").replace("\"ms", "\"frames"), None, None);
    assert_units(",frame,t,trajectory,x,y\n0,1,0.01,0,1,2\n1,3,0.03,0,2,3\n", Some("µm"), Some(0.01));
    assert_units("frame,t,trajectory,x,y\n1,1,0,1,2\n3,3,0,2,3\n", None, None);
    assert_units("frame,t,trajectory,x,y,I0\n1,0.01,0,1,2,9\n3,0.03,0,2,3,9\n", None, None);
    assert_refused(read(&TRACKMATE.replacen("micron", "nm", 1)), &["nm and µm"]);
}

#[test]
fn units_may_stand_in_headers_or_in_a_column() {
    for (names, unit) in
        [("x [nm],y [nm]", "nm"), ("X (µm),Y (um)", "µm"), ("x_nm,y_nm", "nm"), ("x..nm.,y..nm.", "nm")]
    {
        assert_units(&PLAIN.replace("x,y", names), Some(unit), None);
    }
    assert_units(&PLAIN.replace("x,y", "x [px],y [px]"), None, None);
    assert_units("particle,frame,t [ms],x\n1,1,20,0\n1,3,60,1\n", None, Some(0.02));
    assert_units(IMARIS, Some("µm"), None);
    assert_refused(read(&IMARIS.replacen(",um,", ",nm,", 1)), &["nm and µm"]);
    assert_refused(read(&PLAIN.replace("x,y", "x [nm],y [um]")), &["nm and µm"]);
    assert_refused(read(&PLAIN.replace("x,y", "x,y_um")), &["\"y_um\" states a unit", "`columns`"]);
    assert_eq!(read(&PLAIN.replace("x,y", "x,y_min")).unwrap().axes, ["x"]);
    assert_refused(read(&PLAIN.replace("x,y", "x [nm],x2 [um]")), &["two loci", "unit"]);
    assert_refused(read(&PLAIN.replace("x,y", "x [nm],x [px]")), &["either could be meant", "`columns`"]);
}

#[test]
fn frames_are_counted_from_times_with_a_unit() {
    let text = "Position X,Birth [s],TrackID\n1,60.1,7\n2,90,7\n4,120.2,7\n3,180.1,7\n";
    assert_eq!(read(text).unwrap().tracks, [track("7", &[0, 1, 2, 4], &[1.0, 2.0, 4.0, 3.0])]);
    assert_units(text, None, Some(30.0));
    for uneven in ["165", "120.3"] {
        assert_refused(read(&text.replace("180.1", uneven)), &["\"Birth [s]\"", "evenly", "`frame`"]);
    }
}

#[test]
fn one_second_a_frame_in_trackmate_is_no_calibration() {
    let timing = |text: &str| read(text).map(|file| (file.frame_seconds, file.uncalibrated)).unwrap();
    let table = TRACKMATE.replace("0.0,0.", "0.0,");
    let session = SESSION.replace("T=\"1.5", "T=\"3.0").replace("T=\"2.5", "T=\"5.0");
    let export = XML.replace("20.0", "1.0").replace("\"ms", "\"sec");
    for text in [table, session, export] {
        assert_eq!(timing(&text), (None, true), "{text}");
        assert_eq!(timing(&text.replace("sec", "min")), (Some(60.0), false), "{text}");
    }
    assert_eq!(timing("particle,frame,t [s],x\n1,1,1,0\n1,3,3,1\n"), (Some(1.0), false));
}

#[test]
fn hidden_tracks_are_left_out() {
    let table = "TRACK_ID,TRACK_VISIBLE,POSITION_X,POSITION_Y,FRAME\n\
                 2,1,1,5,3\n1,0,7,7,3\nø,ø,3,3,5\n1,0,8,7,5\n2,1,1.5,4.5,5\n";
    for text in [table, SESSION] {
        let file = read(text).unwrap();
        assert_eq!(file.tracks, expected(["2", ""])[..1], "{text}");
        assert_eq!((file.unlinked, file.hidden), (1, 1), "{text}");
    }
    assert_units(SESSION, Some("µm"), Some(0.5));
    assert_refused(read(&table.replace("2,1,", "2,0,")), &["hide every track"]);
    assert_refused(read(&SESSION.replace("<TrackID TRACK_ID=\"2\" />", "")), &["hide every track"]);
}

#[test]
fn bad_sessions_are_refused_with_their_place() {
    let with = |from: &str, to: &str| read(&SESSION.replace(from, to));
    assert_refused(read("<TrackMate version=\"7\"><Model/></TrackMate>"), &["no tracks", "after linking"]);
    assert_refused(with("</TrackMate>", ""), &["cut short", "</TrackMate>"]);
    assert_refused(with("TARGET_ID=\"11", "TARGET_ID=\"99"), &["line 19", "no spot has the ID 99"]);
    assert_refused(with("TARGET_ID=\"11", "TARGET_ID=\"12"), &["line 19", "two tracks"]);
    let split = "\"11\" /><Edge SPOT_SOURCE_ID=\"11\" SPOT_TARGET_ID=\"16\" />";
    assert_refused(with("\"11\" />", split), &["line 14", "frame 5", "splitting"]);
}

#[test]
fn ids_sort_as_numbers_only_if_all_are() {
    let ids = |ids: &[&str]| -> Vec<String> {
        let rows: String = ids.iter().map(|id| format!("{id},0,1\n")).collect();
        read(&format!("particle,frame,x\n{rows}")).unwrap().tracks.into_iter().map(|track| track.id).collect()
    };
    assert_eq!(ids(&["b", "2", "10"]), ["10", "2", "b"]);
    assert_eq!(
        ids(&["9007199254740993", "9007199254740992.0", "00"]),
        ["0", "9007199254740992", "9007199254740993"]
    );
}

#[test]
fn options_name_columns_and_keep_constant_axes() {
    let columns = TrackColumns {
        particle: Some("cell".into()),
        frame: Some("SLICE".into()),
        coordinates: vec!["v".into(), "u".into()],
        ..TrackColumns::default()
    };
    let file = TrackFile::from_text("spots", "cell,slice,u,v\na,1,2,0\na,2,3,0\n", &columns).unwrap();
    assert_eq!(file.axes, ["v", "u"]);
    assert_eq!(file.tracks, [track("a", &[1, 2], &[0.0, 2.0, 0.0, 3.0])]);
    assert_eq!(read_axes(XML, &["z", "X"]).unwrap().tracks[1].positions, [0.0, 9.0]);

    assert_refused(TrackFile::from_text("spots", PLAIN, &columns), &["\"cell\"", "`particle`"]);
    assert_refused(TrackFile::from_text("spots", XML, &columns), &["`particle`"]);
    assert_refused(read_axes(PLAIN, &["x", "x"]), &["twice"]);
    assert_refused(read_axes(PLAIN, &["frame"]), &["two roles"]);
    assert_refused(read_axes(XML, &["w"]), &["\"w\"", "`columns`"]);
}

#[test]
fn two_loci_give_the_vector_between_them() {
    let file = read(TWO_LOCI).unwrap();
    assert!(file.two_loci);
    assert_eq!(file.tracks, [track("1", &[0, 1], &[3.0, 2.0, 1.0, 5.0])]);
    assert_eq!(read_axes(TWO_LOCI, &["y"]).unwrap().tracks[0].positions, [2.0, 5.0, 5.0]);
    assert!(!read_axes(TWO_LOCI, &["x2", "y2"]).unwrap().two_loci);
    assert_refused(read(&TWO_LOCI.replacen(",0,4", ",1,4", 1)), &["second locus", "\"z\""]);
}

#[test]
fn bad_tables_are_refused_with_their_place() {
    let with = |row: &str| read(&format!("{PLAIN}{row}\n"));
    assert_refused(with("2.0,3,0,0"), &["spots, line 5", "frame 3", "track \"2\""]);
    assert_refused(with("2,3.5,0,0"), &["line 5", "\"3.5\"", "`frame`"]);
    assert_refused(with("2,,0,0"), &["line 5", "whole number"]);
    assert_refused(with("2,6,inf,0"), &["line 5", "infinite"]);
    assert_refused(with("2,1000003,0,0"), &["line 5", "1000000 frames"]);
    assert!(with("2,1000002,0,0").is_ok());
    assert_refused(read(&TRACKMATE.replace("0.3,3", "0.3,5")), &["line 8", "frame 5"]);
    assert_refused(read("id,frame,x\n1,1,1\n"), &["`particle`", "\"id\""]);
    assert_refused(read("particle,t,x\n1,1,1\n"), &["`frame`"]);
    assert_refused(read("particle,frame,u\n1,1,1\n"), &["`columns`"]);
    assert_refused(read("particle,track_id,frame,x\n1,2,1,1\n"), &["line 2", "differ", "`particle`"]);
    assert_refused(read("particle,frame,x\n-1,1,1\n"), &["no spot belongs to a track"]);
    assert_refused(read("particle,frame,x\n1,1,NaN\n"), &["line 2", "coordinates"]);
}

#[test]
fn bad_xml_is_refused_with_its_place() {
    assert_refused(read("<svg/>"), &["Export tracks", "spots as CSV"]);
    assert_refused(read("<Tracks nTracks=\"0\"/>"), &["no <particle>"]);
    assert_refused(read(&XML.replace("</Tracks>", "")), &["cut short"]);
    assert_refused(read(&XML.repeat(2)), &["line 10", "second document"]);
    assert_refused(read(&XML.replace("t=\"3", "t=\"5")), &["line 5", "frame 5", "track \"0\""]);
    assert_refused(read(&XML.replace("1.5", "1,5")), &["line 4", "\"1,5\""]);
}

const PIECES: &[&str] =
    &["", ",", "\n", "\"", "<", ">", "/", "&", "-", ".", "0", "2", "µ", "NaN", "1e308", "9e15", "\u{feff}"];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn damaged_files_give_sound_tracks_or_an_error(text in mangled(&[PLAIN, TRACKMATE, XML, SESSION, IMARIS, TWO_LOCI], PIECES)) {
        match read(&text) {
            Err(error) => prop_assert!(render(&error).contains("spots")),
            Ok(file) => {
                prop_assert!(!file.tracks.is_empty() && (1..=3).contains(&file.axes.len()));
                for Track { frames, positions, .. } in &file.tracks {
                    prop_assert!(!frames.is_empty() && frames.is_sorted_by(|a, b| a < b));
                    prop_assert_eq!(positions.len(), frames.len() * file.axes.len());
                    prop_assert!(positions.iter().all(|value| value.is_finite()));
                }
            }
        }
    }
}
