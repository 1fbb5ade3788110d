//! Ties datasets of different systems that may be the same table.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ledger::{
    Class, Dataset, Edge, End, Evidence, Gap, GapCode, Kind, Ledger, Role, Text, Transform,
};

fn last_name(dataset: &Dataset) -> String {
    dataset.name.rsplit('.').next().unwrap_or_default().to_lowercase()
}

/// A dbt source that nothing here fills is taken to be loaded from the one table of another
/// system that has its name and all its known columns.
pub fn tie_sources(ledger: &mut Ledger) {
    let is_source =
        |dataset: &&Dataset| dataset.aliases.iter().any(|alias| alias.starts_with("source."));
    let sources: Vec<_> = ledger.datasets.iter().filter(is_source).collect();
    if sources.is_empty() {
        return;
    }
    let warehouses: FxHashSet<_> = sources.iter().map(|source| &source.system).collect();
    let mut tables = FxHashMap::<_, Vec<_>>::default();
    for table in ledger.datasets.iter().filter(|table| !warehouses.contains(&table.system)) {
        if matches!(table.kind, Kind::Table | Kind::View)
            && table.complete
            && table.aliases.is_empty()
        {
            tables.entry(last_name(table)).or_default().push(table);
        }
    }
    if tables.is_empty() {
        return;
    }
    let filled: FxHashSet<_> = ledger.edges.iter().map(|edge| &edge.to.dataset).collect();
    let (mut edges, mut gaps) = (Vec::new(), Vec::new());
    for source in sources.into_iter().filter(|source| !filled.contains(&source.id)) {
        let named = tables.get(&last_name(source)).into_iter().flatten();
        let fitting: Vec<_> =
            named.filter_map(|table| Some((table, copies(table, source)?))).collect();
        match &fitting[..] {
            [] => {}
            [(_, only)] => edges.extend_from_slice(only),
            several => gaps.extend(ambiguous(
                source,
                several.iter().map(|(table, _)| &table.id).cloned().collect(),
            )),
        }
    }
    ledger.gaps.append(&mut gaps);
    if !edges.is_empty() {
        ledger.edges.append(&mut edges);
        ledger.edges.sort_by(|a, b| a.key().cmp(&b.key()));
    }
}

/// An edge for each column of the source. `None` if the table lacks one, or the source has none.
fn copies(table: &Dataset, source: &Dataset) -> Option<Vec<Edge>> {
    let end = |dataset: &Dataset, field: &Text| End {
        dataset: dataset.id.clone(),
        field: Some(field.clone()),
    };
    let copy = |column: &Text| {
        let origin = table.fields.iter().find(|field| field.name.eq_ignore_ascii_case(column))?;
        Some(Edge {
            from: end(table, &origin.name),
            to: end(source, column),
            role: Role::Direct,
            transform: Transform::Copy,
            class: Class::Inferred,
            when: None,
            by: None,
            lossy: false,
            volatile: false,
            whole: false,
            star: None,
            evidence: source.at.iter().chain(&origin.at).cloned().map(Evidence::at).collect(),
        })
    };
    let columns = source.fields.iter().map(|field| &field.name).filter(|name| !name.contains('.'));
    columns.map(copy).collect::<Option<Vec<_>>>().filter(|edges| !edges.is_empty())
}

fn ambiguous(source: &Dataset, reads: Vec<Text>) -> Option<Gap> {
    let message = format!(
        "{} may be loaded from any of {} tables of that name and shape",
        source.name,
        reads.len()
    );
    let gap = Gap::new(
        GapCode::Ambiguous,
        source.at.clone()?,
        message,
        "list more of the source's columns",
    );
    Some(Gap {
        dataset: Some(source.id.clone()),
        reads,
        ..gap.because("a source fits the tables of several systems")
    })
}
