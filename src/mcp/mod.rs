//! A Model Context Protocol server, whose tools are the commands that ask questions.
//!
//! The server holds no ledger. A worker, which is a process of its own, scans once and answers until the tree
//! changes, and is then replaced. So all the memory of a scan is given back, although the code engine interns its
//! names for good and its heap has cycles, and a scan that crashes or runs out of memory costs one answer.

mod answer;
mod pages;
mod question;
mod server;
mod supervisor;
mod tools;
mod worker;

pub use answer::{Change, Scanned};
pub use server::serve;
pub use supervisor::Launch;
pub use worker::{Source, work};

/// Why a question has no answer, in words for whoever asked.
type Failure = Box<dyn std::error::Error>;
