//! HTTP routes: resolves nested routers into the full path of each handler.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::call::function_id;
use super::text::text_with_placeholders;
use super::value::{Atom, TextPart, Value};
use crate::flow::ir::Span;
use crate::flow::sym::Sym;
use crate::limits;

#[derive(Default)]
pub struct Routes {
    pending: Vec<Route>,
    /// For each router, the routers that mount it, and the prefix of each mount.
    mounts: FxHashMap<usize, Vec<(usize, String)>>,
    /// The prefix that a router has if nothing mounts it.
    pub own_prefixes: FxHashMap<usize, String>,
}

#[derive(Clone)]
pub struct Route {
    pub router: usize,
    pub methods: Vec<Sym>,
    pub path: String,
    /// Some `*` in the path stands for what could not be worked out.
    pub is_partly_known: bool,
    pub handler: Value,
    /// A function that takes the handler and serves one request with it.
    pub serve: Value,
    pub at: Span,
}

/// Stands for a part of a path that is only known at run time, until the whole path is put together.
const UNKNOWN_PART: &str = "\0";

/// The text of a path or of its pattern. A prefix that is read from a table is a deployment's own, and is left out.
pub fn path_text(atom: &Atom) -> Option<String> {
    let text = text_with_placeholders(atom, UNKNOWN_PART)?;
    let Atom::Concat(parts) = atom else { return Some(text) };
    let first = parts.iter().find(|part| match part {
        TextPart::Literal(text, _) => !matches!(text.text(), "" | "^"),
        TextPart::Placeholder(_) => true,
    });
    let is_stored =
        matches!(first, Some(TextPart::Placeholder(value)) if value.tracked().next().is_some());
    Some(if is_stored { text.replacen(UNKNOWN_PART, "", 1) } else { text })
}

/// The paths that a value may be.
pub fn path_strings(value: &Value) -> Vec<String> {
    let texts = value.atoms().iter().filter_map(path_text);
    let mut known: Vec<_> = texts.collect();
    // A prefix that a setting may add would double every route.
    let unknowns = |path: &String| path.matches(UNKNOWN_PART).count();
    match known.iter().map(unknowns).min() {
        Some(fewest) => known.retain(|path| unknowns(path) == fewest),
        None if value.without_null_or_err().is_nothing() => known.push(String::new()),
        None => known.push(format!("/{UNKNOWN_PART}")),
    }
    known
}

impl Routes {
    pub fn add(&mut self, route: Route) {
        self.pending.push(route);
    }

    pub fn mount(&mut self, outer: usize, inner: usize, prefix: String) {
        let known = self.mounts.entry(inner).or_default();
        if outer != inner
            && !known.iter().any(|(old, old_prefix)| (*old, old_prefix) == (outer, &prefix))
        {
            known.push((outer, prefix));
        }
    }

    pub fn has_handler(&self, function: usize) -> bool {
        self.pending.iter().any(|route| route.handler.any(|atom| matches!(atom, Atom::Function(closure) if function_id(&closure.function) == function)))
    }

    /// The routes that have not been served yet, each with its full path, and where routes have too many paths.
    pub fn take_resolved(&mut self) -> (Vec<Route>, Vec<Span>) {
        let (mut found, mut cut) = (Vec::new(), Vec::new());
        for route in std::mem::take(&mut self.pending) {
            let mut todo = vec![(route.router, route.path.clone())];
            let mut left = limits::ROUTE_PATHS * 16;
            let start = found.len();
            while let Some((router, path)) = todo.pop() {
                if left == 0 || found.len() - start == limits::ROUTE_PATHS {
                    cut.push(route.at);
                    break;
                }
                left -= 1;
                match self.mounts.get(&router).filter(|outer| !outer.is_empty()) {
                    Some(outer) => todo.extend(
                        outer.iter().rev().map(|(outer, prefix)| (*outer, join(prefix, &path))),
                    ),
                    // A handler that nothing gave a path is no endpoint.
                    None if path.is_empty() && router == route.router => {}
                    None => {
                        let path =
                            join(self.own_prefixes.get(&router).map_or("", |own| own), &path);
                        let is_partly_known = path.contains(UNKNOWN_PART);
                        let path = normalize_path(&path).replace(UNKNOWN_PART, "*");
                        found.push(Route { router, path, is_partly_known, ..route.clone() })
                    }
                }
            }
        }
        // A function that builds a router may also have been analyzed alone, without its prefix.
        // Drop those duplicates.
        let mut alike = FxHashMap::<_, Vec<_>>::default();
        for route in &found {
            alike
                .entry((route.at, route.methods.clone()))
                .or_default()
                .push((route.router, route.path.clone()));
        }
        found.retain(|route| {
            let others = &alike[&(route.at, route.methods.clone())];
            let is_longer = |(router, path): &(usize, String)| {
                *router != route.router
                    && path.len() > route.path.len()
                    && path.trim_end_matches('/').ends_with(route.path.trim_end_matches('/'))
            };
            others.len() > limits::ROUTE_PATHS || !others.iter().any(is_longer)
        });
        (found, cut)
    }
}

fn join(prefix: &str, path: &str) -> String {
    match (prefix.ends_with('/'), path.strip_prefix('/')) {
        (true, Some(rest)) => format!("{prefix}{rest}"),
        (false, None) if !prefix.is_empty() && !path.is_empty() => format!("{prefix}/{path}"),
        _ => format!("{prefix}{path}"),
    }
}

/// Rewrites each path parameter as `{name}`, whatever the framework's syntax.
fn normalize_path(path: &str) -> String {
    static PARAMETER: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"<(?:[^:<>]+:)?(\w+)>|\{\*?(\w+)(?::(?:[^{}]|\{[^{}]*\})*)?\}|(/)[:*](\w+)")
            .ok()
    });
    let path = join("/", path);
    match PARAMETER.as_ref().filter(|_| path.contains(['<', ':', '*'])) {
        Some(parameter) => parameter.replace_all(&path, "$3{$1$2$4}").into(),
        None => path,
    }
}

/// The path that a regular expression matches.
pub fn path_from_regex(pattern: &str) -> String {
    let pattern = pattern
        .trim_start_matches('^')
        .trim_end_matches('$')
        .trim_end_matches("\\Z")
        .trim_end_matches("/?");
    let mut path = String::new();
    let mut depth = 0usize;
    let mut characters = pattern.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => {
                if let Some((_, escaped)) = characters.next()
                    && depth == 0
                {
                    path.push(escaped);
                }
            }
            '(' => {
                let name =
                    pattern[at..].strip_prefix("(?P<").and_then(|rest| rest.split('>').next());
                if let Some(name) = name {
                    path.push_str(&format!("{{{name}}}"));
                } else if depth == 0 && !pattern[at..].starts_with("(?") {
                    path += "*";
                }
                depth += 1;
            }
            ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 && character != '?' => path.push(character),
            _ => {}
        }
    }
    path
}

pub fn path_parameters(path: &str) -> impl Iterator<Item = &str> {
    path.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}
