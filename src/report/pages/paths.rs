//! Where a dataset's page goes. A path is safe on every file system, whatever the name.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::ledger::{Dataset, Ledger};

const MAX_SLUG_LENGTH: usize = 80;
/// Windows keeps these for devices, with any digit and extension.
const RESERVED: [&str; 6] = ["con", "prn", "aux", "nul", "com", "lpt"];

/// `system/name.md` for each dataset id. Paths that would collide get a digest of the id.
pub fn page_paths<'l>(ledger: &Ledger, datasets: &[&'l Dataset]) -> FxHashMap<&'l str, String> {
    let plain = |dataset: &Dataset| {
        format!("{}/{}", slug(&dataset.system).replace('.', "-"), slug(&dataset.name))
    };
    let mut uses = FxHashMap::<_, usize>::default();
    for dataset in &ledger.datasets {
        *uses.entry(plain(dataset)).or_default() += 1;
    }
    let path = |dataset: &Dataset| match plain(dataset) {
        path if uses[&path] == 1 => format!("{path}.md"),
        // No slug has two hyphens in a row.
        path => format!("{path}--{:012x}.md", xxh3_64(dataset.id.as_bytes()) >> 16),
    };
    datasets.iter().map(|dataset| (&*dataset.id, path(dataset))).collect()
}

fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c));
    let mut slug = words
        .map(|word| word.trim_matches('.'))
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    slug.truncate(MAX_SLUG_LENGTH);
    let slug = slug.trim_end_matches(['.', '-']).to_ascii_lowercase();
    let stem =
        slug.split('.').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit());
    if slug.is_empty() || RESERVED.contains(&stem) { format!("_{slug}") } else { slug }
}
