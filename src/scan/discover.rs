//! The first stage: each reader in turn claims its files and says what they hold.

use super::Options;
use crate::Error;
use crate::readers::{self, Discovery, Input, Reader};
use crate::repo::{File, Repo};

pub fn run<'a>(
    readers: &mut [Box<dyn Reader>],
    repo: &'a Repo,
    files: &'a [File],
    options: &'a Options,
) -> Result<(Input<'a>, Discovery), Error> {
    let options = readers::Options {
        dialect: options.dialect.as_deref(),
        vars: &options.vars,
        target: options.target.as_deref(),
        catalogs: &options.catalogs,
        observed: &options.observed,
        include_tests: options.include_tests,
        thorough: options.thorough,
    };
    let markers = readers.iter().flat_map(|reader| reader.markers()).collect();
    let input = Input::new(repo, files, options, markers)?;
    let mut found = Discovery::default();
    for reader in readers {
        found.add(reader.discover(&input, &found)?);
    }
    Ok((input, found))
}
