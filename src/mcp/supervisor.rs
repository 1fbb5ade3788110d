//! Keeps a worker for the tree as it is now, and passes questions to it.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use super::question::Request;
use super::worker::Reply;

/// The command that calls [`super::work`].
#[derive(Clone)]
pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// By its path, since the folder that the server is in may be replaced.
    pub folder: PathBuf,
}

pub struct Supervisor {
    launch: Launch,
    worker: Option<Worker>,
}

impl Supervisor {
    pub fn new(launch: Launch) -> Self {
        Self { launch, worker: None }
    }

    pub fn ask(&mut self, request: &Request) -> Result<String, String> {
        if let Some(worker) = &mut self.worker
            && let Ok(Reply::Answer(answer)) = worker.ask(request)
        {
            return answer;
        }
        // The old ledger goes before the new one comes.
        self.worker = None;
        let worker = Worker::start(&self.launch)
            .map_err(|error| format!("cannot start a scan: {error}; restart the server"))?;
        match self.worker.insert(worker).ask(request) {
            Ok(Reply::Answer(answer)) => answer,
            Ok(Reply::Outdated) | Err(_) => {
                self.worker = None;
                Err("the scan ended without an answer, perhaps for lack of memory; the server's standard error may say why".into())
            }
        }
    }
}

struct Worker(Child);

impl Worker {
    fn start(launch: &Launch) -> io::Result<Self> {
        let mut command = Command::new(&launch.program);
        command
            .args(&launch.arguments)
            .current_dir(&launch.folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        command.spawn().map(Self)
    }

    /// A line of JSON each way.
    fn ask(&mut self, request: &Request) -> io::Result<Reply> {
        let (Some(input), Some(output)) = (&mut self.0.stdin, &mut self.0.stdout) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        input.write_all((serde_json::to_string(request)? + "\n").as_bytes())?;
        let mut line = String::new();
        BufReader::new(output).read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
