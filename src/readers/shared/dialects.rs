//! Chooses the dialect of each SQL file: from the flag, else the configuration, else its syntax.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Error;
use crate::repo::Config;
use crate::sql::{Dialect, DialectVotes, outline};
use crate::text::Source;
use crate::text::path;

#[derive(Clone, Copy)]
pub struct DialectChoice {
    pub dialect: &'static Dialect,
    pub chosen_by: &'static str,
}

impl DialectChoice {
    /// Whether the dialect was configured or detected, rather than the default.
    pub fn has_evidence(self) -> bool {
        self.chosen_by != "default"
    }
}

/// The dialects that the user set by flag or configuration.
pub struct Dialects<'a> {
    flag: Option<&'static Dialect>,
    config: &'a Config,
}

impl<'a> Dialects<'a> {
    pub fn new(flag: Option<&str>, config: &'a Config) -> Result<Self, Error> {
        for rule in &config.dialects {
            Dialect::named(&rule.name)
                .map_err(|error| Config::error(rule.line, error.to_string()))?;
        }
        Ok(Self { flag: flag.map(Dialect::named).transpose()?, config })
    }

    pub fn configured(&self, path: &str) -> Option<DialectChoice> {
        let configured = || Dialect::named(self.config.dialect(path)?).ok();
        let flag = self.flag.map(|dialect| DialectChoice { dialect, chosen_by: "--dialect" });
        flag.or_else(|| Some(DialectChoice { dialect: configured()?, chosen_by: Config::FILE }))
    }

    /// One file is weak evidence, so files vote together. A folder or a file differs from the rest only
    /// if its own syntax clearly does.
    pub fn choose(&self, sources: &[Source]) -> Vec<DialectChoice> {
        let mut ballots: Vec<_> = (sources.par_iter())
            .map(|source| {
                self.configured(&source.path).map_or_else(
                    || {
                        let votes = DialectVotes::of(&source.path, &source.text);
                        votes.decisive_dialect().map(detected).ok_or(votes)
                    },
                    Ok,
                )
            })
            .collect();
        assign_to_stream_jobs(sources, &mut ballots);
        let folder = |source: &Source| path::folder(&source.path).to_owned();
        let mut folders = FxHashMap::<_, DialectVotes>::default();
        for (source, ballot) in sources.iter().zip(&ballots) {
            if let Err(votes) = ballot {
                folders.entry(folder(source)).or_default().add(votes);
            }
        }
        let all = std::cell::LazyCell::new(|| {
            let mut all = DialectVotes::default();
            for votes in folders.values() {
                all.add(votes);
            }
            all
        });
        let detect = |source: &Source, votes: &DialectVotes| DialectChoice {
            dialect: votes.winner_or(folders[&folder(source)].winner_or(all.winner())),
            chosen_by: if all.is_empty() { "default" } else { "detected" },
        };
        sources
            .iter()
            .zip(&ballots)
            .map(|(s, ballot)| ballot.as_ref().map_or_else(|v| detect(s, v), |c| *c))
            .collect()
    }
}

fn detected(dialect: &'static Dialect) -> DialectChoice {
    DialectChoice { dialect, chosen_by: "detected" }
}

/// A file that defines no table of its own, and fills or reads those of a stream job, is part of that job.
fn assign_to_stream_jobs(sources: &[Source], ballots: &mut [Result<DialectChoice, DialectVotes>]) {
    let mut jobs = FxHashMap::default();
    for (source, ballot) in sources.iter().zip(&*ballots) {
        if let Some(choice) = ballot.as_ref().ok().filter(|choice| choice.dialect.streams.is_some())
        {
            jobs.extend(
                outline(&source.text).defines.into_iter().map(|name| (name, choice.dialect)),
            );
        }
    }
    if jobs.is_empty() {
        return;
    }
    let open = sources.iter().zip(ballots).filter(|(_, ballot)| ballot.is_err());
    let open: Vec<_> = open.map(|(source, ballot)| (outline(&source.text), ballot)).collect();
    // A name that a database script also defines is not evidence.
    for name in open.iter().flat_map(|(outline, _)| &outline.defines) {
        jobs.remove(name);
    }
    for (outline, ballot) in open.into_iter().filter(|(outline, _)| outline.defines.is_empty()) {
        if let Some(dialect) = outline.uses.iter().find_map(|name| jobs.get(name)) {
            *ballot = Ok(detected(dialect));
        }
    }
}
