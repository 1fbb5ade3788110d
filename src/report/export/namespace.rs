//! The namespace and name by which OpenLineage knows each dataset.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use rustc_hash::FxHashSet;

use crate::address;
use crate::ledger::{Dataset, Kind, Ledger};
use crate::text::url;

/// DataHub puts every name in a URN, which these would break up.
const IN_URN: &AsciiSet = &CONTROLS.add(b'%').add(b',').add(b'(').add(b')');
/// It parses a namespace that has a scheme, and the name, as one URI. Marquez splits its ids at colons.
const IN_URI: &AsciiSet = &IN_URN
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b':')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// Letters of any script stay as they are, as both catalogs take them.
fn escaped(name: &str, refused: &'static AsciiSet) -> String {
    let one = |piece: &str| match piece.chars().all(char::is_alphanumeric) {
        true => piece.to_owned(),
        false => utf8_percent_encode(piece, refused).to_string(),
    };
    name.split_inclusive(|_| true).map(one).collect()
}

pub fn field_name(name: &str) -> String {
    escaped(name, IN_URN)
}

/// Marquez stores a namespace with `_` for any other character, and then finds no column by the original.
pub fn plain(namespace: &str) -> String {
    namespace.replace(|c: char| !c.is_ascii_alphanumeric() && !":/-_.@+".contains(c), "_")
}

/// A unique (namespace, name) for each dataset, in ledger order. `given` has a URI for some
/// systems; its path names the database.
pub fn names(ledger: &Ledger, given: &[(String, String)]) -> Vec<(String, String)> {
    let mut taken = FxHashSet::default();
    let name = |dataset: &Dataset| {
        let uri =
            given.iter().rfind(|(system, _)| *system == *dataset.system).map(|(_, uri)| &**uri);
        let (namespace, name) = dataset_name(ledger, dataset, uri);
        let refused = if namespace.contains("://") { IN_URI } else { IN_URN };
        let (namespace, name) = (plain(&namespace), escaped(&name, refused));
        let is_free = taken.insert((namespace.clone(), name.clone()));
        (namespace, if is_free { name } else { escaped(&dataset.id, IN_URI) })
    };
    ledger.datasets.iter().map(name).collect()
}

/// `postgres://host:5432/shop` as `postgres://host:5432` and `shop`.
fn split_uri(uri: &str) -> (&str, &str) {
    let (origin, path) = url::split_origin(uri);
    (origin, path.trim_matches('/'))
}

fn dataset_name(ledger: &Ledger, dataset: &Dataset, uri: Option<&str>) -> (String, String) {
    let own = |scheme: &str| format!("{scheme}://{}", dataset.system);
    let name = dataset.name.to_string();
    match dataset.kind {
        Kind::Table | Kind::View => table_name(ledger, dataset, uri),
        Kind::Topic => (uri.map_or(own("kafka"), String::from), name),
        Kind::Index => (uri.map_or(own("elasticsearch"), String::from), name),
        Kind::File => match split_uri(&name) {
            (bucket, path) if url::is_url(bucket) && !path.is_empty() => {
                (bucket.into(), path.into())
            }
            _ => (uri.unwrap_or("file").into(), name),
        },
        other => (uri.map_or(own(other.as_str()), String::from), name),
    }
}

fn table_name(ledger: &Ledger, dataset: &Dataset, uri: Option<&str>) -> (String, String) {
    // A system that only a connector names is named after its engine. Streaming dialects have no
    // tables of their own.
    let own = ledger.pending.dialects.get(&dataset.system).into_iter().flatten();
    let used_dialect = own
        .chain(ledger.coverage.dialects.iter().map(|used| &used.name))
        .find(|name| !["ksql", "flink"].contains(&&***name));
    let dialect = address::find_engine(&dataset.system)
        .map(|(name, _)| name)
        .or(used_dialect)
        .map_or("sql", |name| name);
    let engine =
        address::find_engine(uri.and_then(|uri| uri.split([':', '/']).next()).unwrap_or(dialect))
            .map(|(_, engine)| engine);
    let guessed = match engine {
        Some(engine) if engine.global => engine.scheme().into(),
        _ => format!("{}://{}", engine.map_or(dialect, |engine| engine.scheme()), dataset.system),
    };
    let (namespace, path) = uri.map_or((&*guessed, ""), split_uri);
    // The given path, and then the usual schema, supply the qualifiers that a name lacks.
    let mut qualifiers: Vec<_> = path.split(['/', '.']).filter(|part| !part.is_empty()).collect();
    if qualifiers.len() == 1
        && let Some(schema) = engine.and_then(|engine| engine.schema.as_deref())
    {
        qualifiers.push(schema);
    }
    qualifiers.truncate(qualifiers.len().saturating_sub(dataset.name.matches('.').count()));
    qualifiers.push(&dataset.name);
    (namespace.into(), qualifiers.join("."))
}
