//! An interpreter on a thread of its own, since its values cannot move between threads. It works only while a
//! thread of the pool waits for it, so the pool still decides how many run at once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::{Builder, JoinHandle};

use rayon::prelude::*;

use crate::flow::findings::{CodeGap, Findings};
use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::application::Application;
use crate::flow::interpreter::entry_points::Share;
use crate::flow::{Program, Span};
use crate::limits;

type Task = Box<dyn FnOnce(&mut Interpreter) + Send>;

pub struct Lane {
    tasks: Sender<Task>,
    thread: std::io::Result<JoinHandle<Findings>>,
    /// Where a failure of the whole lane is reported.
    at: Span,
}

impl Lane {
    pub fn start(program: Arc<Program>, application: Arc<Application>, share: Share) -> Self {
        let (tasks, inbox) = channel::<Task>();
        let at = Span::start_of(application.own.first().map_or(0, |&file| file as u32));
        let thread = Builder::new().stack_size(limits::STACK_BYTES).spawn(move || {
            let mut interpreter = Interpreter::for_application(program, application, share);
            for task in inbox {
                if catch_unwind(AssertUnwindSafe(|| task(&mut interpreter))).is_err() {
                    interpreter.findings.gaps.push(CodeGap::of_failure(at));
                    break;
                }
            }
            interpreter.into_findings()
        });
        Self { tasks, thread, at }
    }

    pub fn finish(self) -> Findings {
        drop(self.tasks);
        let findings = self.thread.ok().and_then(|thread| thread.join().ok());
        findings.unwrap_or_else(|| Findings {
            gaps: vec![CodeGap::of_failure(self.at)],
            ..Findings::default()
        })
    }
}

/// Runs `work` in every lane. A lane that has failed gives the default.
pub fn on_each<T: Default + Send + 'static>(
    lanes: &[Lane],
    work: impl Fn(&mut Interpreter) -> T + Clone + Send + Sync + 'static,
) -> Vec<T> {
    let run = |lane: &Lane| {
        let ((reply, result), work) = (channel(), work.clone());
        _ = lane.tasks.send(Box::new(move |it| _ = reply.send(work(it))));
        result.recv().unwrap_or_default()
    };
    lanes.par_iter().map(run).collect()
}
