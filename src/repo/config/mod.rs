//! `fieldtrace.toml`.

mod file;
mod policy;

use globset::{GlobBuilder, GlobMatcher};

use super::File;
use crate::Error;
use crate::ledger::policy::Policy;
use crate::ledger::{AddressMapping, Link, Text};
use crate::text::path;
use file::{ConfigFile, Spanned};
use policy::PolicyReader;

#[derive(Clone, Default)]
pub struct Config {
    exclude: Vec<GlobMatcher>,
    /// In the file's order.
    pub dialects: Vec<DialectRule>,
    pub include_tests: bool,
    pub thorough: bool,
    pub models: Vec<Models>,
    pub links: Vec<Link>,
    pub addresses: Vec<AddressMapping>,
    pub policy: Policy,
    text: String,
}

/// The user's models of libraries, which the reader of code checks.
#[derive(Clone)]
pub struct Models {
    pub language: String,
    pub table: toml::Table,
    pub line: u32,
}

#[derive(Clone)]
pub struct DialectRule {
    paths: GlobMatcher,
    pub name: String,
    pub line: u32,
}

impl Config {
    pub const FILE: &str = "fieldtrace.toml";

    pub(super) fn read(file: &File) -> Result<Self, Error> {
        let source = file.read().map_err(|gap| Self::error(1, gap.message.to_string()))?;
        let line = |offset| source.position(offset).line;
        let written: ConfigFile = toml::from_str(&source.text).map_err(|error| {
            Self::error(line(error.span().map_or(0, |span| span.start)), error.message().into())
        })?;
        let exclude = written.exclude.iter().map(|p| glob(p.get_ref(), line(p.span().start)));
        let mut dialects = Vec::new();
        for (paths, name) in written.dialects {
            let line = line(name.span().start);
            dialects.push(DialectRule {
                paths: glob(&paths, line)?,
                name: name.into_inner(),
                line,
            });
        }
        dialects.sort_by_key(|rule| rule.line);
        let models = written.models.into_iter().map(|(name, rows)| Models {
            line: line(name.span().start),
            language: name.into_inner(),
            table: rows,
        });
        let at = |text: &Spanned<Text>| source.position(text.span().start);
        let link = |file::Link { from, to }| Link { at: at(&from), from: from.into_inner(), to };
        let address = |file::Database { address, system }| AddressMapping {
            at: at(&address),
            address: address.into_inner(),
            system,
        };
        let reader = PolicyReader(&source);
        let datasets = written.dataset.into_iter().map(|one| reader.annotation(one, false));
        let fields = written.field.into_iter().map(|one| reader.annotation(one, true));
        let policy = Policy {
            compatibility: written.compatibility.map(|mode| reader.mode(&mode)).transpose()?,
            notes: datasets.chain(fields).collect::<Result<_, _>>()?,
            rules: written.rules,
            forbids: written
                .forbid
                .into_iter()
                .map(|one| reader.forbid(one))
                .collect::<Result<_, _>>()?,
            exceptions: written
                .exception
                .into_iter()
                .map(|one| reader.exception(one))
                .collect::<Result<_, _>>()?,
        };
        Ok(Self {
            policy,
            links: written.link.into_iter().map(link).collect(),
            addresses: written.database.into_iter().map(address).collect(),
            exclude: exclude.collect::<Result<_, _>>()?,
            dialects,
            include_tests: written.include_tests,
            thorough: written.thorough,
            models: models.collect(),
            text: source.text.clone(),
        })
    }

    /// Takes the scan settings of `other`, so that the two ledgers can be compared.
    pub(super) fn with_scan_settings_of(self, other: &Self) -> Self {
        Self { policy: self.policy, links: self.links, addresses: self.addresses, ..other.clone() }
    }

    pub fn line_of(&self, text: &str) -> Option<u32> {
        self.text.lines().zip(1..).find(|(line, _)| line.contains(text)).map(|(_, number)| number)
    }

    pub fn error(line: u32, message: String) -> Error {
        Error::Config { file: Self::FILE.into(), line, message }
    }

    pub(super) fn excludes(&self, path: &str) -> bool {
        self.exclude.iter().any(|glob| glob.is_match(path))
    }

    /// Whether the path or a folder above it is excluded.
    pub(super) fn excludes_with_folders(&self, path: &str) -> bool {
        path::prefixes(path).any(|part| self.excludes(part))
    }

    /// The dialect of the longest pattern that matches the file or a folder above it.
    pub fn dialect(&self, path: &str) -> Option<&str> {
        let fitting = self
            .dialects
            .iter()
            .filter(|rule| path::prefixes(path).any(|p| rule.paths.is_match(p)));
        fitting.max_by_key(|rule| rule.paths.glob().glob().len()).map(|rule| rule.name.as_str())
    }
}

fn glob(pattern: &str, line: u32) -> Result<GlobMatcher, Error> {
    let plain = pattern.trim_start_matches("./").trim_matches('/');
    match GlobBuilder::new(plain).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => Err(Config::error(line, error.to_string())),
    }
}
