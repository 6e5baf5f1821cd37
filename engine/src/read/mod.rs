//! Readers for the files that users bring.
//!
//! A file as people really save it gives the same result as a clean one. Where it is ambiguous, the
//! [`Error`](crate::Error) names the file, the place, the cause and the remedy.
//!
//! ```
//! use rootward_engine::read::{MatchOptions, Table, TreeFile, match_rows};
//!
//! let tree = TreeFile::from_text("apes.nwk", "((Homo_sapiens:6,Pan:6):3,Gorilla:9);")?.tree(0)?;
//! let table = Table::from_text("apes.csv", "species;mass\nGorilla;120,5\nHomo sapiens;NA\n")?;
//!
//! assert_eq!(match_rows(&tree, &table, MatchOptions::default())?.nodes, [Some(4), Some(2)]);
//! let mass = table.numbers(table.column("mass")?)?;
//! assert!(mass[0] == 120.5 && mass[1].is_nan());
//! # Ok::<(), rootward_engine::Error>(())
//! ```

mod input;
mod list;
mod matching;
mod pieces;
mod source;
mod suggest;
mod table;
#[cfg(test)]
mod tests;
mod tps;
mod tracks;
mod tree;
mod workbook;

pub use input::Input;
pub(crate) use list::rejoin;
pub use matching::{MatchOptions, Matches, match_rows};
pub(crate) use matching::{find_tips, is_same_name};
pub(crate) use pieces::{Piece, Pieces};
pub(crate) use source::read_whole;
pub use suggest::nearest;
pub use table::{Table, Times};
pub use tracks::{Track, TrackColumns, TrackFile};
pub(crate) use tree::Marks;
pub use tree::{Phylogeny, RootAt, TreeFile};
pub(crate) use tree::{write_label, write_length};
