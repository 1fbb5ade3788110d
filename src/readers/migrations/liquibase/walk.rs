//! Goes through changelogs in the order in which Liquibase runs them, and picks what runs.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::changes::{self, Ddl};
use super::conditions;
use super::node::{MAX_VALUE, Node};
use super::{Changelogs, Sql, Step};
use crate::ledger::{Gap, GapCode, Position, Text};
use crate::limits;
use crate::readers::shared::dialects::DialectChoice;
use crate::readers::shared::rendered::Vars;
use crate::sql::Dialect;
use crate::text::{Source, secrets};

#[derive(Default)]
pub struct Walked {
    pub steps: Vec<Step>,
    pub files: BTreeSet<Text>,
    /// The values of `dbms` attributes.
    pub databases: BTreeSet<String>,
}

struct Walk<'a> {
    logs: &'a Changelogs<'a>,
    /// `None` takes the changes of every database, to find out which one is meant.
    choice: Option<DialectChoice>,
    /// The first definition of a name counts.
    properties: Arc<Vec<(String, String)>>,
    included: BTreeSet<Text>,
    out: Walked,
}

pub fn run(
    logs: &Changelogs,
    roots: &[&Text],
    choice: Option<DialectChoice>,
    vars: &Vars,
) -> Walked {
    let mut walk = Walk {
        logs,
        choice,
        properties: Arc::default(),
        included: BTreeSet::new(),
        out: Walked::default(),
    };
    for (name, value) in vars.iter().rev() {
        walk.define(name, value);
    }
    for root in roots {
        walk.changelog(root, 0);
    }
    walk.out
}

impl Walk<'_> {
    fn define(&mut self, name: &str, value: &str) {
        if !secrets::is_credential(name) && self.properties.iter().all(|(known, _)| known != name) {
            Arc::make_mut(&mut self.properties).push((name.into(), value.into()));
        }
    }

    /// A copy with the properties filled in. SQL is filled in later, so that it keeps its positions.
    fn expanded(&self, node: &Node) -> Node {
        let mut copy = node.clone();
        let body = node.body().map(|body| &body.name);
        for own in copy
            .attributes
            .iter_mut()
            .filter(|own| own.value.contains("${") && Some(&own.name) != body)
        {
            for (name, value) in self.properties.iter() {
                let key = format!("${{{name}}}");
                if own.value.len() + own.value.matches(&key).count() * value.len() <= MAX_VALUE {
                    own.value = own.value.replace(&key, value);
                }
            }
        }
        copy.children = node.children.iter().map(|child| self.expanded(child)).collect();
        copy
    }

    fn gap(&mut self, at: &Position, what: &str, table: Option<String>) {
        let message = format!("{what}, so the schema may differ");
        let gap = Gap::new(
            GapCode::Unsupported,
            at.clone(),
            message,
            "compare the tables with the database",
        );
        self.out.steps.push(Step::Gap(gap.into(), table));
    }

    /// Whether a list such as `oracle, !mysql` takes in the database.
    fn is_meant(&self, list: &str) -> bool {
        let Some(choice) = self.choice else { return true };
        let is_own =
            |name: &str| Dialect::named(name).is_ok_and(|other| other.name == choice.dialect.name);
        let (refused, wanted): (Vec<_>, Vec<_>) =
            list.split(',').map(str::trim).partition(|name| name.starts_with('!'));
        !refused.iter().any(|name| is_own(&name[1..]))
            && (wanted.is_empty() || wanted.iter().any(|name| *name == "all" || is_own(name)))
    }

    fn runs(&mut self, node: &Node) -> bool {
        let is_meant = node.get("dbms").is_none_or(|list| self.is_meant(list));
        // These make exceptions for other databases than the usual one.
        if !matches!(&*node.name, "property" | "modifySql") {
            self.out.databases.extend(node.get("dbms").map(String::from));
        }
        let is_guess = self.choice.is_some_and(|choice| !choice.has_evidence());
        let matters =
            || node.descendants().iter().any(|own| changes::may_change_columns(&own.name));
        if !is_meant && is_guess && matters() {
            let message =
                "this is for another database than the one that is assumed, and is left out";
            let gap = Gap::new(
                GapCode::Ambiguous,
                node.at.clone(),
                message,
                "name the database with --dialect",
            );
            self.out.steps.push(Step::Gap(gap.into(), None));
        }
        is_meant && !(node.is("ignore") && self.choice.is_some())
    }

    fn changelog(&mut self, path: &Text, depth: usize) {
        let Some(root) = self.logs.roots.get(path).filter(|_| self.included.insert(path.clone()))
        else {
            return;
        };
        self.out.files.insert(path.clone());
        for node in &root.children {
            let node = self.expanded(node);
            match &*node.name {
                _ if !self.runs(&node) => {}
                "property" => self.property(&node),
                "changeSet" => self.change_set(&node),
                "include" | "includeAll" if depth < limits::CALL_DEPTH => {
                    self.include(&node, depth)
                }
                "preConditions" => self
                    .out
                    .databases
                    .extend(node.all("dbms").filter_map(|own| own.get("type")).map(String::from)),
                _ => self.unread(&node, None),
            }
        }
    }

    fn unread(&mut self, node: &Node, table: Option<String>) {
        let is_word = node.name.len() < 40 && node.name.chars().all(|c| c.is_ascii_alphabetic());
        let what = if is_word { format!("this `{}`", node.name) } else { "this".into() };
        self.gap(&node.at, &format!("{what} is not replayed"), table);
    }

    fn property(&mut self, node: &Node) {
        if let (Some(name), Some(value)) = (node.get("name"), node.attribute("value")) {
            let differs = |(known, first): &(_, _)| *known == *name && *first != *value.value;
            let is_chosen =
                ["context", "contextFilter", "labels"].iter().any(|key| node.get(key).is_some());
            if is_chosen && self.properties.iter().any(differs) {
                self.gap(&node.at, "only the first value of this property is replayed", None);
            }
            self.define(name, &value.value);
        }
        for source in self.logs.named_files(node).iter().filter_map(|file| file.read().ok()) {
            for (name, value) in source.text.lines().filter_map(|line| line.split_once('=')) {
                self.define(name.trim(), value.trim());
            }
        }
    }

    fn include(&mut self, node: &Node, depth: usize) {
        let files = self.logs.named_files(node);
        if files.is_empty()
            && node.flag("errorIfMissing").or(node.flag("errorIfMissingOrEmpty")) != Some(false)
        {
            self.gap(&node.at, "what this includes is not in the repository", None);
        } else if ["filter", "resourceComparator", "minDepth", "maxDepth"]
            .iter()
            .any(|name| node.get(name).is_some())
        {
            self.gap(
                &node.at,
                "all files of the folder are replayed by name, whatever this chooses",
                None,
            );
        }
        for file in files {
            if self.logs.roots.contains_key(&file.path) {
                self.changelog(&file.path, depth + 1);
            } else if file.extension() != "sql" {
                if node.name == "include" {
                    self.gap(&node.at, "what this includes cannot be read as a changelog", None);
                }
            } else if self.included.insert(file.path.clone()) {
                self.out.files.insert(file.path.clone());
                match file.read() {
                    Ok(source) => self.sql(source, None),
                    Err(gap) => self.out.steps.push(Step::Gap(gap, None)),
                }
            }
        }
    }

    fn sql(&mut self, source: Source, at: Option<Position>) {
        self.out.steps.push(Step::Sql(Sql { source, at, properties: self.properties.clone() }));
    }

    fn change_set(&mut self, set: &Node) {
        let dialect = self.choice.map(|choice| choice.dialect);
        // Any other failure stops the migration.
        let skips = |own: &&Node| {
            own.get("onFail").is_some_and(|action| ["MARK_RAN", "CONTINUE"].contains(&action))
        };
        let guard = set.all("preConditions").find(skips);
        let condition = guard.map(|own| conditions::condition(own, &|list| self.is_meant(list)));
        let start = self.out.steps.len();
        let set = &self.modified(set);
        let mut ddl = Ddl::new(&set.at, dialect);
        for change in &set.children {
            match &*change.name {
                "rollback" => {
                    let files =
                        change.descendants().into_iter().flat_map(|own| self.logs.named_files(own));
                    self.out.files.extend(files.map(|file| file.path.clone()));
                }
                _ if !self.runs(change) => {}
                "sql" | "sqlFile" | "createProcedure" | "createView" => {
                    self.out.steps.extend(ddl.take());
                    if self.raw_sql(change, &ddl).is_none() {
                        self.gap(
                            &change.at,
                            "the SQL of this change is not in the repository",
                            None,
                        );
                    }
                }
                _ if ddl.add(change).is_some() => {}
                _ => {
                    self.out.steps.extend(ddl.take());
                    self.unread(change, ddl.changed_table(change));
                }
            }
        }
        self.out.steps.extend(ddl.take());
        if let Some(condition) = condition.filter(|_| self.choice.is_some()) {
            let steps = self.out.steps.split_off(start);
            self.out.steps.push(Step::Guarded(condition, steps));
        }
    }

    /// Makes each replacement of `modifySql` whose text is in the changes. The others are left.
    fn modified(&self, set: &Node) -> Node {
        let mut set = set.clone();
        let (mut edits, mut changes): (Vec<_>, Vec<_>) =
            set.children.drain(..).partition(|child| child.name == "modifySql");
        edits.retain(|edit| edit.get("dbms").is_none_or(|list| self.is_meant(list)));
        for edit in &mut edits {
            edit.children.retain(|own| {
                let Some((old, new)) = own.attribute("replace").zip(own.attribute("with")) else {
                    return true;
                };
                let replace = |change: &mut Node| change.replace(&old.value, &new.value);
                own.name != "replace" || changes.iter_mut().map(replace).sum::<usize>() == 0
            });
        }
        set.children = [changes, edits].concat();
        set
    }

    fn raw_sql(&mut self, change: &Node, ddl: &Ddl) -> Option<()> {
        let (path, mut text, at) = match self.logs.named_files(change).first() {
            Some(file) => {
                self.out.files.insert(file.path.clone());
                (file.path.clone(), file.read().ok()?.text, None)
            }
            None => change
                .body()
                .map(|body| (change.at.file.clone(), body.value.clone(), Some(body.at.clone())))?,
        };
        if let Some(delimiter) = change.get("endDelimiter") {
            text = with_semicolons(&text, delimiter);
        }
        let is_whole = change.is("fullDefinition")
            || text.trim_start().get(..6).is_some_and(|start| start.eq_ignore_ascii_case("create"));
        if change.name == "createView" && !is_whole {
            text = format!("create view {} as {text}", ddl.view_name(change)?);
        }
        self.sql(Source::new(path, text), at);
        Some(())
    }
}

/// Puts a semicolon in the place of each delimiter that ends a line.
fn with_semicolons(sql: &str, delimiter: &str) -> String {
    let delimiter = delimiter.replace("\\n", "").replace("\\s*", "").replace('\\', "");
    let line = |line: &str| {
        let is_word = delimiter.ends_with(char::is_alphanumeric) || delimiter == "/";
        match line.trim_end().strip_suffix(&delimiter) {
            // The splitter knows a batch's separator itself.
            Some(before) if !is_word && !delimiter.is_empty() => format!("{before};\n"),
            _ => line.into(),
        }
    };
    sql.split_inclusive('\n').map(line).collect()
}
