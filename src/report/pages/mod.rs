//! Markdown docs: an index, and a page for each dataset. They hold no line number, commit or
//! version, so that a page changes only when its lineage does.

mod chart;
mod page;
mod paths;

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::GeneratedFile;
use super::markup::{code, prose, table};
use super::phrases::{join_limited, shorten};
use crate::analysis::{Direction, Index, gaps};
use crate::ledger::{Bound, Contract, Dataset, Gap, Ledger};

const BLIND: &str =
    "Some logic could not be read, and may concern any dataset: see `fieldtrace gaps`.";

struct Site<'l> {
    has_unscoped_gaps: bool,
    index: Index<'l>,
    /// The path of each dataset's page, by dataset id.
    paths: FxHashMap<&'l str, String>,
    gaps: Vec<[Vec<&'l Gap>; 2]>,
    contracts: Vec<Vec<(&'l Contract, &'l Bound)>>,
}

/// The Markdown files, with `index.md` first.
pub fn files(ledger: &Ledger, datasets: &[&Dataset]) -> Vec<GeneratedFile> {
    let index = Index::new(ledger);
    let site = Site {
        has_unscoped_gaps: ledger.gaps.iter().any(gaps::is_unscoped),
        gaps: gaps::by_dataset(&index),
        index,
        paths: paths::page_paths(ledger, datasets),
        contracts: ledger.contracts_by_dataset(),
    };
    let mut files = vec![GeneratedFile::new("index.md".into(), &site.index_page(datasets))];
    files.par_extend(
        datasets.par_iter().map(|dataset| {
            GeneratedFile::new(site.paths[&*dataset.id].clone(), &site.page(dataset))
        }),
    );
    files
}

impl Site<'_> {
    /// `text` as code, linked to the dataset's page if it has one. `up` leads to the top folder.
    fn link(&self, id: &str, text: &str, up: &str) -> String {
        self.paths
            .get(id)
            .map_or_else(|| code(text), |path| format!("[{}]({up}{path})", code(text)))
    }

    fn gaps_of(&self, dataset: &Dataset) -> [&[&Gap]; 2] {
        self.index
            .ledger
            .index_of(&dataset.id)
            .map_or([&[], &[]], |place| self.gaps[place].each_ref().map(Vec::as_slice))
    }

    fn index_page(&self, datasets: &[&Dataset]) -> String {
        let ledger = self.index.ledger;
        let mut systems = BTreeMap::<_, Vec<_>>::new();
        for &dataset in datasets {
            systems.entry(&*dataset.system).or_default().push(dataset);
        }
        let mut text = String::from(
            "# Data lineage\n\nRead from source by fieldtrace. A page lists the gaps that may hide more of its dataset's lineage.\n",
        );
        if self.has_unscoped_gaps {
            text += &format!("\n{BLIND}\n");
        }
        let incoming = datasets
            .iter()
            .flat_map(|dataset| self.index.dataset_edges(&dataset.id, Direction::Up));
        if let Some(chart) = chart::systems(ledger, incoming.copied()) {
            text += &format!("\n{chart}");
        }
        for (system, mut datasets) in systems {
            datasets.sort_by_key(|dataset| &dataset.name);
            let row = |dataset: &&Dataset| {
                let about = dataset.description.as_deref().and_then(|text| text.lines().next());
                [
                    self.link(&dataset.id, &dataset.name, ""),
                    dataset.kind.to_string(),
                    join_limited(dataset.owners.iter().map(|owner| code(owner)), usize::MAX),
                    prose(&shorten(about.unwrap_or_default(), 120)),
                ]
            };
            text += &format!(
                "\n## {}\n\n{}",
                code(system),
                table(["Dataset", "Kind", "Owner", "Description"], datasets.iter().map(row))
            );
        }
        text
    }
}
