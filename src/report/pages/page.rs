//! The page of one dataset.

use std::collections::{BTreeMap, BTreeSet};

use super::chart::{self, Neighbours};
use super::{BLIND, Site};
use crate::analysis::select::shown_label;
use crate::analysis::{Direction, metadata};
use crate::ledger::{Class, Dataset, Edge, Field, Gap, Role};
use crate::report::markup::{code, prose, sentence, table};
use crate::report::phrases::{self, join_limited};
use crate::report::trace::describe_history;

impl<'l> Site<'l> {
    pub fn page(&self, dataset: &Dataset) -> String {
        let ledger = self.index.ledger;
        let gaps = self.gaps_of(dataset);
        let neighbours: Neighbours =
            [Direction::Up, Direction::Down].map(|side| self.neighbours(dataset, side));
        let incoming = self.index.dataset_edges(&dataset.id, Direction::Up);
        let carrying: Vec<_> = incoming
            .iter()
            .copied()
            .filter(|edge| edge.role == Role::Direct && edge.to.field.is_some())
            .collect();
        let of_whole = |role| {
            let edges = self
                .index
                .field_edges(&dataset.id, None, Direction::Up)
                .iter()
                .filter(|edge| edge.role == role);
            bullets(BTreeSet::from_iter(edges.map(|edge| self.describe_source(edge))))
        };
        let blind = self.has_unscoped_gaps.then(|| format!("{BLIND}\n"));
        let open = (!dataset.complete)
            .then(|| "Nothing lists all its fields, so it may have more.\n".into());
        let rows = dataset.fields.iter().map(|field| self.field_row(dataset, field));
        let fields = (!dataset.fields.is_empty())
            .then(|| table(["Field", "Type", "Description", "Comes from"], rows));
        let past = dataset.fields.iter().flat_map(|field| {
            field.history.iter().map(|line| {
                format!(
                    "{}: {} ({})",
                    code(&field.name),
                    prose(&describe_history(line)),
                    code(&line.at.file)
                )
            })
        });
        let gap = |gap: &&Gap| {
            format!("**{}** in {}: {}", gap.code, code(&gap.at.file), sentence(&gap.message))
        };
        let parts = [
            (
                "",
                vec![
                    dataset.description.as_deref().map(|text| sentence(text.trim()) + "\n"),
                    bullets(self.facts(dataset)),
                ],
            ),
            (
                "Lineage",
                vec![chart::neighbourhood(dataset, &neighbours, gaps.map(|gaps| !gaps.is_empty()))],
            ),
            ("Fields", vec![fields, open, chart::fields(ledger, dataset, &carrying)]),
            ("Sources of the whole", vec![of_whole(Role::Direct)]),
            ("What decides its rows", vec![of_whole(Role::Indirect)]),
            ("Consumers", vec![self.consumers(&neighbours)]),
            ("History", vec![bullets(past)]),
            (
                "Gaps",
                vec![bullets(BTreeSet::from_iter(gaps.into_iter().flatten().map(gap))), blind],
            ),
        ];
        let mut text = format!("# {}\n", code(&dataset.name));
        for (title, blocks) in parts {
            if blocks.iter().all(Option::is_none) {
                continue;
            }
            if !title.is_empty() {
                text += &format!("\n## {title}\n");
            }
            for block in blocks.into_iter().flatten() {
                text += &format!("\n{block}");
            }
        }
        text + "\n[All datasets](../index.md)\n"
    }

    fn neighbours(&self, dataset: &Dataset, side: Direction) -> Vec<(&'l Dataset, Vec<&'l Edge>)> {
        let mut near = BTreeMap::<_, Vec<_>>::new();
        for &edge in self
            .index
            .dataset_edges(&dataset.id, side)
            .iter()
            .filter(|edge| edge.from.dataset != edge.to.dataset)
        {
            near.entry(&side.ends(edge).1.dataset).or_default().push(edge);
        }
        near.into_iter()
            .filter_map(|(id, edges)| Some((self.index.ledger.dataset(id)?, edges)))
            .collect()
    }

    fn facts(&self, dataset: &Dataset) -> Vec<String> {
        let contracts = self
            .index
            .ledger
            .index_of(&dataset.id)
            .into_iter()
            .flat_map(|place| &self.contracts[place]);
        let contracts = contracts.map(|(one, _)| {
            format!("{} ({}, {})", code(&one.name), prose(&one.format), code(&one.at.file))
        });
        let own = [
            ("Kind", dataset.kind.to_string()),
            ("System", code(&dataset.system)),
            ("Owner", join_limited(dataset.owners.iter().map(|owner| code(owner)), usize::MAX)),
            ("Tags", join_limited(metadata::tags(dataset).into_iter().map(code), usize::MAX)),
            ("Defined in", dataset.at.as_ref().map(|at| code(&at.file)).unwrap_or_default()),
            ("Contract", join_limited(contracts, usize::MAX)),
        ];
        let stated =
            phrases::dataset_facts(dataset).into_iter().map(|(name, text)| (name, prose(&text)));
        own.into_iter()
            .chain(stated)
            .filter(|(_, text)| !text.is_empty())
            .map(|(name, text)| format!("**{name}:** {text}"))
            .collect()
    }

    fn field_row(&self, dataset: &Dataset, field: &Field) -> [String; 4] {
        let edges = self.index.field_edges(&dataset.id, Some(&field.name), Direction::Up);
        let sources: BTreeSet<_> =
            edges.iter().map(|edge| (edge.role, self.describe_source(edge))).collect();
        let about = field
            .description
            .iter()
            .map(|text| sentence(text.trim()))
            .chain(metadata::tags(field).into_iter().map(code));
        [
            code(&field.name),
            prose(&phrases::field_type(field)),
            about.collect::<Vec<_>>().join(" "),
            sources.into_iter().map(|(_, source)| source).collect::<Vec<_>>().join("<br>"),
        ]
    }

    fn describe_source(&self, edge: &Edge) -> String {
        let from =
            self.link(&edge.from.dataset, &shown_label(self.index.ledger, &edge.from), "../");
        let mut steps: Vec<_> = edge
            .evidence
            .iter()
            .filter(|step| step.transform.is_some_and(|own| !own.is_identity()))
            .filter_map(|step| step.expression.as_deref())
            .collect();
        steps.dedup();
        let expression = (!steps.is_empty()).then(|| {
            format!(" {}", steps.into_iter().map(code).collect::<Vec<_>>().join(" then "))
        });
        let class = (edge.class != Class::Verified).then(|| format!(" ({})", edge.class));
        let when = edge.when.as_ref().map(|when| format!(", when {}", prose(when)));
        let more: String = [expression, when, class].into_iter().flatten().collect();
        format!("{from}: {}{more}", prose(phrases::transform(edge)))
    }

    fn consumers(&self, [_, down]: &Neighbours) -> Option<String> {
        let row = |(far, edges): &(&Dataset, Vec<&Edge>)| {
            let read: BTreeSet<_> = edges
                .iter()
                .map(|edge| edge.from.field.as_deref().map_or("the whole".into(), code))
                .collect();
            let owners = join_limited(far.owners.iter().map(|owner| code(owner)), usize::MAX);
            [
                self.link(&far.id, &far.name, "../"),
                far.kind.to_string(),
                owners,
                join_limited(read, usize::MAX),
                chart::weakest_class(edges).to_string(),
            ]
        };
        (!down.is_empty())
            .then(|| table(["Dataset", "Kind", "Owner", "Reads", "Class"], down.iter().map(row)))
    }
}

fn bullets(items: impl IntoIterator<Item = String>) -> Option<String> {
    Some(items.into_iter().map(|item| format!("- {item}\n")).collect::<String>())
        .filter(|text| !text.is_empty())
}
