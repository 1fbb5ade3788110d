//! Follows a record's field through a connector's transforms, forward and backward.

use super::escaping;
use super::plan::{and_conditions, condition};
use crate::ledger::{
    Action, Class, ConnectorStep, Escaping, Evidence, MESSAGE_METADATA, Text, Transform,
};

/// The most destinations that copies and conditional steps can give one field.
const MAX_ROUTES: usize = 64;
const VALUE: &str = "value";

/// A field part-way through a connector's transforms.
#[derive(Clone)]
pub struct RoutedField {
    pub path: String,
    pub transform: Transform,
    pub class: Class,
    pub when: Option<Text>,
    pub evidence: Vec<Evidence>,
    /// Transforms are case-sensitive, but not every source shows how a name is spelled in a record.
    pub is_case_sensitive: bool,
}

impl RoutedField {
    pub fn new(path: String) -> Self {
        Self {
            path,
            transform: Transform::Copy,
            class: Class::Verified,
            when: None,
            evidence: Vec::new(),
            is_case_sensitive: false,
        }
    }
}

/// The rest of `path` after `parent`, if `path` is `parent` or is nested in it.
pub fn strip_parent<'p>(path: &'p str, parent: &str) -> Option<&'p str> {
    let (start, rest) = path.split_at_checked(parent.len())?;
    (start.eq_ignore_ascii_case(parent) && (rest.is_empty() || rest.starts_with('.')))
        .then_some(rest)
}

/// Whether a field is outside a message's value: its key, its headers, or `@` metadata.
pub fn is_outside_value(field: &str) -> bool {
    field.starts_with('@')
        || MESSAGE_METADATA.iter().any(|part| strip_parent(field, part).is_some())
}

/// The path in a record of a dataset's field.
pub fn record_path(field: &str, is_message: bool) -> String {
    let is_marked = || field.strip_prefix("value.").is_some_and(is_outside_value);
    if is_message && (is_outside_value(field) || is_marked()) {
        field.into()
    } else {
        format!("{VALUE}.{field}")
    }
}

/// The inverse of `record_path`. Only a message has fields outside the record's value.
pub fn dataset_field(path: &str, is_message: bool) -> Option<&str> {
    match strip_parent(path, VALUE) {
        Some("") => Some(VALUE),
        Some(rest) if is_message && is_outside_value(&rest[1..]) => Some(path),
        Some(rest) => Some(&rest[1..]),
        None => is_message.then_some(path),
    }
}

/// Applies the steps to a field. `is_struct` if it has members, which are routed separately.
pub fn forward(
    steps: &[(ConnectorStep, bool)],
    mut parts: Vec<RoutedField>,
    is_struct: bool,
) -> Vec<RoutedField> {
    for (step, is_optional) in steps {
        let mut next = Vec::new();
        for part in parts {
            let through = |parts: Vec<RoutedField>, action| {
                parts.into_iter().flat_map(|part| apply(action, part, is_struct)).collect()
            };
            let mut routed: Vec<RoutedField> =
                step.actions.iter().fold(vec![part.clone()], through);
            let is_same =
                |other: &RoutedField| other.path == part.path && other.transform == part.transform;
            let is_cited = step.actions.contains(&Action::Unknown);
            for one in routed.iter_mut().filter(|one| !is_same(one) || is_cited) {
                let transform =
                    Some(one.transform).filter(|&transform| transform != part.transform);
                one.evidence.push(Evidence {
                    transform,
                    ..Evidence::with_expression(&step.at, &step.label)
                });
                one.when =
                    and_conditions(&one.when, &condition(step, true).filter(|_| !is_same(one)));
            }
            if *is_optional && !routed.iter().any(is_same) {
                next.push(RoutedField {
                    when: and_conditions(&part.when, &condition(step, false)),
                    ..part
                });
            }
            next.append(&mut routed);
        }
        next.truncate(MAX_ROUTES);
        parts = next;
    }
    // A struct that has become a whole value has no name of its own.
    parts.retain(|part| !is_struct || part.path != VALUE);
    parts
}

fn apply(action: &Action, mut part: RoutedField, is_struct: bool) -> Vec<RoutedField> {
    let within = |parent: &str| {
        let rest = strip_parent(&part.path, parent)?;
        let own = &part.path[..parent.len()];
        // A database may have folded a name that was written without quotes.
        (!part.is_case_sensitive || own == parent || own.to_lowercase() == parent).then_some(rest)
    };
    let is_in = |parent: &Text| within(parent).is_some();
    let holds = |inner: &Text| strip_parent(inner, &part.path).is_some_and(|rest| !rest.is_empty());
    let moved = |(from, to): &(Text, Text)| match within(from) {
        Some(rest) => Some(RoutedField { path: format!("{to}{rest}"), ..part.clone() }),
        None if holds(from) && !is_struct => Some(RoutedField {
            path: to.to_string(),
            transform: part.transform.max(Transform::Extract),
            ..part.clone()
        }),
        None => None,
    };
    let stays = match action {
        Action::Move(pairs) => {
            let mut routed: Vec<_> = pairs.iter().filter_map(moved).take(1).collect();
            if !pairs.iter().any(|(from, _)| is_in(from) || holds(from)) {
                routed.push(part);
            }
            return routed;
        }
        Action::Copy(pairs) => {
            return pairs.iter().filter_map(moved).chain([part.clone()]).collect();
        }
        Action::Keep { within, paths } => {
            !is_in(within) || paths.iter().any(|path| is_in(path) || holds(path) && !is_struct)
        }
        Action::Drop(paths) => !paths.iter().any(|path| is_in(path) || holds(path) && is_struct),
        Action::Insert(paths) => !paths.iter().any(is_in),
        Action::Change { paths, transform } => {
            let stays = !(is_struct && paths.iter().any(holds));
            if paths.iter().any(is_in) {
                part.transform = part.transform.max(*transform);
            }
            stays
        }
        Action::Flatten { within, delimiter } => match strip_parent(&part.path, within) {
            Some(rest) if !rest.is_empty() => {
                part.path = format!("{within}.{}", rest[1..].replace('.', delimiter));
                !is_struct
            }
            _ => true,
        },
        Action::EscapeNames => {
            let names =
                part.path.split('.').map(|name| escaping::field(name, Escaping::Underscore));
            part.path = Vec::from_iter(names).join(".");
            true
        }
        Action::Collapse { from, to } => {
            if is_in(from) {
                part.path = to.to_string();
            }
            !is_struct
        }
        Action::Label { from, to } => {
            if part.path == **from && !is_struct {
                part.path = to.to_string();
            }
            true
        }
        _ => true,
    };
    if stays { vec![part] } else { Vec::new() }
}

/// The final paths of the fields that the steps insert.
pub fn inserted_paths(steps: &[(ConnectorStep, bool)]) -> Vec<String> {
    let mut all = Vec::new();
    for (index, (step, _)) in steps.iter().enumerate() {
        for action in &step.actions {
            let Action::Insert(paths) = action else { continue };
            let parts = paths.iter().map(|path| RoutedField::new(path.to_string())).collect();
            all.extend(
                forward(&steps[index + 1..], parts, false).into_iter().map(|part| part.path),
            );
        }
    }
    all
}

/// Paths that may end up at this one, likeliest first. [`forward`] says which do.
pub fn backward(steps: &[(ConnectorStep, bool)], path: String) -> Vec<String> {
    let actions = steps.iter().flat_map(|(step, _)| &step.actions).rev();
    actions.fold(vec![path], |mut paths, action| {
        let earlier = |path: &String| match action {
            Action::Move(pairs) | Action::Copy(pairs) => pairs
                .iter()
                .filter_map(|(from, to)| Some(format!("{from}{}", strip_parent(path, to)?)))
                .collect(),
            Action::Flatten { delimiter, .. } if !delimiter.is_empty() => {
                let split = path.replacen(&**delimiter, ".", 1);
                let is_row_field =
                    ["value.after.", "value.before."].iter().any(|start| split.starts_with(start));
                if is_row_field { vec![split] } else { Vec::new() }
            }
            _ => Vec::new(),
        };
        let more: Vec<_> =
            paths.iter().flat_map(earlier).filter(|path| !paths.contains(path)).collect();
        paths.splice(..0, more);
        paths.truncate(MAX_ROUTES);
        paths
    })
}
