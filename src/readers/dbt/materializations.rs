//! Materializations and incremental strategies that a project defines.
//! They are not run, so their text says what they may do.

use std::sync::{Arc, LazyLock, OnceLock};

use regex::Regex;
use rustc_hash::FxHashSet;

use super::context::Context;
use crate::jinja::{Macro, Origin, Template};
use crate::ledger::{Gap, GapCode, Position};

/// A package cannot replace these.
const BUILT_IN: [&str; 6] =
    ["table", "view", "incremental", "materialized_view", "seed", "snapshot"];

static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)\{#.*?#\}|--[^\n{]*").expect("tests use it"));
/// A query, or a statement that moves rows.
static OWN_SQL: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\bselect\s[^;]*\bfrom\s",
        r"\b(merge\s+into|export\s+data|unload)\s",
        r"\b(update|copy)\s+(\{\{|\(|\w+\.)",
    ];
    Regex::new(&format!("(?i){}", forms.join("|"))).expect("tests use it")
});
/// A use of a table that is named outright, and so is not the model's own.
static OTHER_TABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(into|update|table)\s+(\w+\.|\{\{-?\s*(ref|source|target)\b)")
        .expect("tests use it")
});

pub struct Materialization {
    name: Box<str>,
    origin: Arc<Origin>,
    /// The offset of its tag.
    at: u32,
    calls: Vec<String>,
    conduct: OnceLock<Conduct>,
}

#[derive(Clone, Copy)]
struct Conduct {
    has_own_sql: bool,
    runs_hooks: bool,
}

/// The text of a block, from its tag to the word that ends it.
fn text_of<'o>(origin: &'o Origin, at: u32, end: &str) -> &'o str {
    origin.text().get(at as usize..).and_then(|rest| rest.split(end).next()).unwrap_or_default()
}

fn macro_text(called: &Macro) -> &str {
    text_of(&called.origin, called.at, "endmacro")
}

fn has(sql: &Regex, text: &str) -> bool {
    sql.is_match(&COMMENT.replace_all(text, ""))
}

/// The names that calls of these lead to, and the project's macros among them.
fn reached<'w>(host: &Context<'w>, mut todo: Vec<&'w str>) -> (FxHashSet<&'w str>, Vec<&'w Macro>) {
    let (mut seen, mut macros) = (FxHashSet::default(), Vec::new());
    while let Some(name) = todo.pop() {
        if !seen.insert(name) {
            continue;
        }
        let dispatched = host.adapters().chain(["default"]).map(|own| format!("{own}__{name}"));
        for name in dispatched.chain([name.into()]) {
            let packages = host.project().packages.iter();
            for called in packages.filter_map(|package| package.macros.get(&*name)) {
                macros.push(&**called);
                todo.extend(called.summary.calls.iter().map(|name| &**name));
            }
        }
    }
    (seen, macros)
}

fn own_sql_gap(what: &str, name: &str, at: Position) -> Gap {
    let message = format!("the {what} `{name}` runs SQL of its own, which is not followed");
    let next = "check by hand what it writes, or move that SQL to a hook";
    Gap::new(GapCode::Unsupported, at, message, next)
}

/// A gap if a model's incremental strategy may write to another table than the model's.
pub fn strategy_gap(host: &Context) -> Option<Gap> {
    let config = &host.manifest.settings(host.node)?.config;
    let is_used = config.materialized(&host.manifest.nodes[host.node]) == "incremental";
    let strategy = config.text("incremental_strategy").filter(|_| is_used)?;
    let name = format!("get_incremental_{}_sql", strategy.replace('+', "_"));
    let own = host.project().packages[0].macros.get(name.as_str())?;
    let (_, macros) = reached(host, vec![&own.name]);
    let writer = macros.into_iter().find(|one| has(&OTHER_TABLE, macro_text(one)))?;
    Some(own_sql_gap("incremental strategy", strategy, writer.origin.position(writer.at)?))
}

impl Materialization {
    pub fn all_in(template: &Template) -> impl Iterator<Item = Self> {
        template.blocks("materialization").map(|(block, at)| Self {
            name: block.name.clone(),
            origin: template.origin.clone(),
            at,
            calls: (block.body.iter().flat_map(|node| node.calls()))
                .map(|call| call.function.into())
                .collect(),
            conduct: OnceLock::new(),
        })
    }

    /// The one that builds a node, if dbt's own does not. One for the adapter beats a default one.
    pub fn of<'w>(host: &Context<'w>) -> Option<&'w Self> {
        let node = &host.manifest.nodes[host.node];
        let name = host.manifest.settings(host.node)?.config.materialized(node);
        let packages = &host.project().packages;
        let searched = if BUILT_IN.contains(&name) { &packages[..1] } else { packages };
        let all = searched.iter().flat_map(|package| &package.materializations);
        let rank = |one: &'w Self| match text_of(&one.origin, one.at, "%}").split_once("adapter") {
            Some((_, rest)) => {
                let named = rest.split(['\'', '"']).nth(1)?;
                Some((host.adapters().position(|own| own == named)?, one))
            }
            None => Some((usize::MAX, one)),
        };
        let fitting = all.filter(|one| *one.name == *name).filter_map(rank);
        fitting.min_by_key(|(rank, _)| *rank).map(|(_, one)| one)
    }

    pub fn text(&self) -> &str {
        text_of(&self.origin, self.at, "endmaterialization")
    }

    fn conduct(&self, host: &Context) -> Conduct {
        *self.conduct.get_or_init(|| {
            let (seen, macros) = reached(host, self.calls.iter().map(String::as_str).collect());
            let mut texts = macros.into_iter().map(macro_text).chain([self.text()]);
            let has_own_sql = texts.any(|text| has(&OWN_SQL, text) || has(&OTHER_TABLE, text));
            // dbt's own materializations, and the macros that are the whole of one, run hooks too.
            let runs_hooks = seen.iter().any(|name| {
                name.contains("hooks") || name.contains("material") || name.contains("replace_view")
            });
            Conduct { has_own_sql, runs_hooks }
        })
    }

    pub fn runs_hooks(&self, host: &Context) -> bool {
        self.conduct(host).runs_hooks
    }

    /// A gap if it may do more than store the model's result.
    pub fn gap(&self, host: &Context) -> Option<Gap> {
        let at = self.origin.position(self.at).filter(|_| self.conduct(host).has_own_sql)?;
        Some(own_sql_gap("materialization", &self.name, at))
    }
}
