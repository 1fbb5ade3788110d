//! Matches a name or pattern that a user typed to datasets and fields.

use super::{Dataset, End};

pub fn normalize(query: &str) -> String {
    query.trim().replace(['"', '`', '[', ']'], "").to_lowercase()
}

/// Whether `text` fits a pattern in which `*` stands for any characters.
pub fn matches_wildcard(text: &str, pattern: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return text == pattern };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    let find = |text: &str, part: &str| Some(text.find(part)? + part.len());
    inside.is_some_and(|inside| {
        middle.split('*').try_fold(0, |at, part| Some(at + find(&inside[at..], part)?)).is_some()
    })
}

/// Like [`best_matches`], but a pattern with `*` gives every matching dataset or, if there is none, every matching field.
pub fn matching<'d>(
    datasets: impl Iterator<Item = &'d Dataset> + Clone,
    pattern: &str,
) -> Vec<End> {
    let literal = best_matches(datasets.clone(), pattern).map(|(_, ends)| ends);
    if literal.is_some() || !pattern.contains('*') {
        return literal.unwrap_or_default();
    }
    let pattern = normalize(pattern);
    let mut whole = Vec::new();
    let mut fields = Vec::new();
    for dataset in datasets {
        let names = DatasetNames::new(dataset);
        let fits = |rest: &str| {
            names
                .suffixes(&pattern)
                .any(|name| matches_wildcard(&format!("{name}{rest}"), &pattern))
        };
        let end = |field| End { dataset: dataset.id.clone(), field };
        if fits("") {
            whole.push(end(None));
        }
        if whole.is_empty() {
            let named =
                dataset.fields.iter().filter(|one| fits(&format!(".{}", one.name.to_lowercase())));
            fields.extend(named.map(|field| end(Some(field.name.clone()))));
        }
    }
    if whole.is_empty() { fields } else { whole }
}

/// How well a name matches, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameMatch {
    Id,
    FullName,
    /// Without some of its qualifiers.
    Suffix,
    /// A field's name alone.
    BareField,
    FormerName,
}

/// The matches of the best rank, sorted.
pub fn best_matches<'d>(
    datasets: impl IntoIterator<Item = &'d Dataset>,
    query: &str,
) -> Option<(NameMatch, Vec<End>)> {
    let plain = normalize(query);
    let mut found = Vec::new();
    for dataset in datasets {
        let without_kind =
            plain.strip_prefix(dataset.kind.as_str()).and_then(|rest| rest.strip_prefix(' '));
        let plain = without_kind.unwrap_or(&plain);
        let mut add = |fit, field| found.push((fit, End { dataset: dataset.id.clone(), field }));
        let names = DatasetNames::new(dataset);
        if let Some(rest) = query.strip_prefix(&*dataset.id) {
            let field = rest.strip_prefix('.').and_then(|name| dataset.field(name));
            if rest.is_empty() || field.is_some() {
                add(NameMatch::Id, field.map(|field| field.name.clone()));
            }
        }
        if let Some(fit) = names.rank(plain) {
            add(fit, None);
        }
        for field in &dataset.fields {
            let spellings = [(&field.name, NameMatch::Id)]
                .into_iter()
                .chain(field.formerly.iter().map(|old| (old, NameMatch::FormerName)));
            for (name, at_best) in spellings {
                let fit = match plain.strip_suffix(&name.to_lowercase()) {
                    Some("") => Some(NameMatch::BareField),
                    Some(rest) => {
                        rest.strip_suffix(['.', ':', ' ']).and_then(|rest| names.rank(rest))
                    }
                    None => None,
                };
                if let Some(fit) = fit {
                    add(fit.max(at_best), Some(field.name.clone()));
                }
            }
        }
    }
    found.sort();
    found.dedup();
    let &(best, _) = found.first()?;
    Some((
        best,
        found.into_iter().take_while(|(fit, _)| *fit == best).map(|(_, end)| end).collect(),
    ))
}

/// A dataset's names in lower case, each with the best rank that it can give.
struct DatasetNames(Vec<(String, NameMatch)>);

impl DatasetNames {
    fn new(dataset: &Dataset) -> Self {
        let present = [&dataset.name]
            .into_iter()
            .chain(&dataset.aliases)
            .map(|name| (name.to_lowercase(), NameMatch::FullName));
        let former =
            dataset.formerly.iter().map(|name| (name.to_lowercase(), NameMatch::FormerName));
        // The id holds the system, and the default schema that the name may leave out.
        let path = dataset
            .id
            .split_once(':')
            .map(|(_, path)| (path.replace('"', "").to_lowercase(), NameMatch::Suffix));
        let in_system =
            (format!("{}/{}", dataset.system, dataset.name).to_lowercase(), NameMatch::Suffix);
        Self(present.chain(former).chain(path).chain([in_system]).collect())
    }

    /// The current names, with and without each qualifier.
    fn suffixes(&self, pattern: &str) -> impl Iterator<Item = &str> {
        // `p*` does not mean every table of the schema `public`.
        let is_bare = !pattern.contains(['.', '/']);
        let is_meant = move |fit: NameMatch| {
            fit == NameMatch::FullName || fit == NameMatch::Suffix && !is_bare
        };
        self.0.iter().filter(move |(_, fit)| is_meant(*fit)).flat_map(|(name, _)| {
            let starts = name.match_indices(['.', '/']).map(|(at, _)| at + 1);
            [0].into_iter().chain(starts).map(|start| &name[start..])
        })
    }

    fn rank(&self, query: &str) -> Option<NameMatch> {
        let fit = |(name, at_best): &(String, NameMatch)| match name.strip_suffix(query)? {
            "" => Some(*at_best),
            rest => rest.ends_with(['.', '/']).then_some(NameMatch::Suffix.max(*at_best)),
        };
        self.0.iter().filter_map(fit).min()
    }
}

/// Whether a pattern names this dataset, or this field of it, which need not exist.
pub fn covers(pattern: &str, dataset: &Dataset, field: Option<&str>) -> bool {
    let (pattern, field) = (normalize(pattern), field.map(str::to_lowercase));
    let bare = pattern.strip_prefix(dataset.kind.as_str()).and_then(|rest| rest.strip_prefix(' '));
    let fits = |name: &str| matches_wildcard(name, bare.unwrap_or(&pattern));
    let holds = |name: &str| {
        fits(name)
            || field
                .iter()
                .any(|field| [".", ":"].iter().any(|mark| fits(&format!("{name}{mark}{field}"))))
    };
    field.as_deref() == Some(&pattern) || DatasetNames::new(dataset).suffixes(&pattern).any(holds)
}

/// The fields that match a pattern, even if a dataset matches it too.
pub fn matching_fields(datasets: &[Dataset], pattern: &str) -> Vec<End> {
    let mut ends = matching(datasets.iter(), pattern);
    if ends.iter().all(|end| end.field.is_none()) {
        let is_wide = |dataset: &&Dataset| pattern.contains('*') || !covers(pattern, dataset, None);
        ends.clear();
        for dataset in datasets.iter().filter(is_wide) {
            let named =
                dataset.fields.iter().filter(|one| covers(pattern, dataset, Some(&one.name)));
            ends.extend(
                named.map(|one| End { dataset: dataset.id.clone(), field: Some(one.name.clone()) }),
            );
        }
    }
    ends.retain(|end| end.field.is_some());
    ends
}
