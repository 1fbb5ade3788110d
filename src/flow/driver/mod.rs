//! Drives the interpreter: one for each application, whose entry points are shared out among lanes.
//!
//! Each lane is an interpreter that sets the application up for itself. Their number depends only on the
//! application's size, so the findings do not depend on the number of threads.

mod applications;
mod lane;
mod merge;
mod variables;

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Program;
use super::findings::Findings;
use super::interpreter::application::Application;
use super::interpreter::entry_points::Share;
use crate::limits;
use lane::Lane;

pub fn analyze(program: Arc<Program>) -> Findings {
    let applications = applications::find(&program).into_par_iter();
    let parts: Vec<_> =
        applications.flat_map(|one| analyze_application(&program, one.into())).collect();
    let mut findings = merge::merge(parts);
    variables::see_through(&mut findings);
    findings
}

fn analyze_application(program: &Arc<Program>, application: Arc<Application>) -> Vec<Findings> {
    let count = if application.own.len() < limits::FILES_FOR_LANES { 1 } else { limits::LANES };
    let start = |index| Lane::start(program.clone(), application.clone(), Share { index, count });
    let lanes: Vec<_> = (0..count).map(start).collect();
    let mut reached = lane::on_each(&lanes, |it| it.run_requests_and_jobs());
    for is_last in [false, true] {
        let all: Arc<FxHashSet<_>> = Arc::new(reached.into_iter().flatten().collect());
        reached = lane::on_each(&lanes, move |it| it.run_remaining_functions(&all, is_last));
    }
    let written: Arc<[_]> = lane::on_each(&lanes, |it| it.written_shared_cells()).concat().into();
    lane::on_each(&lanes, move |it| it.rerun_readers_of(&written));
    lanes.into_par_iter().map(Lane::finish).collect()
}
