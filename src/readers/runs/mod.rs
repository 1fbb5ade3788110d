//! Records of real runs. Only names, times and outcomes are taken from them, never a value.

mod checks;
mod dbt;
mod openlineage;
mod values;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Discovery, Input, Reader};
use crate::ledger::{Gap, GapCode, Ledger, Position, Run, RunRecord, Text};
use crate::text::{Source, decode};
use crate::{Error, limits};

pub struct Runs;

impl Reader for Runs {
    fn discover(&mut self, input: &Input, _: &Discovery) -> Result<Discovery, Error> {
        Ok(Discovery { ledger: read(input.options.observed)?, ..Discovery::default() })
    }
}

/// A ledger that holds only the records, and the gaps in them.
pub fn read(paths: &[PathBuf]) -> Result<Ledger, Error> {
    let (mut ledger, mut events) = (Ledger::default(), openlineage::Events::default());
    for path in paths {
        let source = open(path)?;
        let (mut is_known, mut gaps) = (false, Vec::new());
        let records = &mut ledger.pending.records;
        for (value, at) in values::JsonValues::new(&source) {
            let taken = value.as_ref().map_err(|_| "is no valid JSON object").and_then(|value| {
                if value.get("eventTime").is_some() || value.get("job").is_some() {
                    events.add_event(value, &at, records)
                } else if dbt::read(value, &at, path, records) || checks::read(value, &at, records)
                {
                    Ok(())
                } else {
                    Err("is of no kind that fieldtrace knows")
                }
            });
            is_known |= taken.is_ok();
            if let Err(why) = taken {
                let gap = Gap::new(
                    GapCode::Parse,
                    at,
                    format!("this record {why}, and is left out"),
                    "export it again",
                );
                gaps.push(gap.with_cause("a record of a run cannot be read"));
            }
        }
        if let Some(gap) = gaps.first().filter(|_| !is_known) {
            let message = format!(
                "{}; --observed takes OpenLineage events, dbt's run_results.json and sources.json, and the results of Great Expectations and Soda",
                gap.message.trim_end_matches(", and is left out")
            );
            return Err(Error::Config {
                file: path.display().to_string(),
                line: gap.at.line,
                message,
            });
        }
        ledger.gaps.append(&mut gaps);
    }
    events.finish(&mut ledger.pending.records);
    Ok(ledger)
}

/// The file is cited by name only, so that the ledger does not depend on local paths.
fn open(path: &Path) -> Result<Source, Error> {
    let cannot = |source| Error::Path { path: path.into(), source };
    let refuse =
        |message: String| Error::Config { file: path.display().to_string(), line: 1, message };
    let about = fs::metadata(path).map_err(cannot)?;
    if !about.is_file() || about.len() > limits::FILE_BYTES {
        return Err(refuse(format!(
            "a record must be a regular file of at most {} MB",
            limits::FILE_BYTES >> 20
        )));
    }
    let text = decode(&fs::read(path).map_err(cannot)?)
        .ok_or_else(|| refuse("the file is not text".into()))?;
    Ok(Source::new(path.file_name().unwrap_or_default().to_string_lossy().into(), text))
}

fn text_at(value: &Value, pointer: &str) -> Option<Text> {
    value.pointer(pointer)?.as_str().filter(|text| !text.is_empty()).map(Text::from)
}

fn items_at<'v>(value: &'v Value, pointer: &str) -> &'v [Value] {
    value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn new_run(job: impl Into<Text>, id: Option<Text>, time: Option<Text>, at: &Position) -> Run {
    Run { job: job.into(), id, time: time.map(to_utc), at: at.clone() }
}

/// Normalizes a timestamp so that text order is time order. Other text is returned unchanged.
fn to_utc(time: Text) -> Text {
    time.parse::<jiff::Timestamp>()
        .map_or(time, |time| time.strftime("%Y-%m-%dT%H:%M:%S%.3fZ").to_string().into())
}

type Records = Vec<RunRecord>;
