//! Column lineage as PostgreSQL itself bound it, read from the query tree that it stores for a view.

use std::collections::{BTreeSet, HashMap};

/// A node of `pg_node_tree` text.
pub enum Tree {
    Node(String, Vec<(String, Tree)>),
    List(Vec<Tree>),
    Atom(String),
}

static NOTHING: Tree = Tree::List(Vec::new());

impl Tree {
    pub fn parse(text: &str) -> Self {
        let spaced = ["(", ")", "{", "}"]
            .iter()
            .fold(text.to_owned(), |text, b| text.replace(b, &format!(" {b} ")));
        Self::read(&mut spaced.split_whitespace().peekable())
    }

    fn read<'a>(tokens: &mut std::iter::Peekable<impl Iterator<Item = &'a str>>) -> Self {
        match tokens.next().unwrap() {
            "(" => Self::List(
                std::iter::from_fn(|| {
                    tokens.next_if_eq(&")").is_none().then(|| Self::read(tokens))
                })
                .collect(),
            ),
            "{" => {
                let (kind, mut fields) = (tokens.next().unwrap().into(), Vec::new());
                while tokens.next_if_eq(&"}").is_none() {
                    fields.push((tokens.next().unwrap()[1..].into(), Self::read(tokens)));
                    // A constant's bytes.
                    while tokens.next_if(|token| *token != "}" && !token.starts_with(':')).is_some()
                    {
                    }
                }
                Self::Node(kind, fields)
            }
            atom => Self::Atom(atom.into()),
        }
    }

    fn text(&self) -> &str {
        match self {
            Self::Node(text, _) | Self::Atom(text) => text,
            Self::List(_) => "",
        }
    }

    fn get(&self, key: &str) -> &Self {
        let Self::Node(_, fields) = self else { return &NOTHING };
        fields.iter().find(|(name, _)| name == key).map_or(&NOTHING, |(_, value)| value)
    }

    fn number(&self, key: &str) -> usize {
        self.get(key).text().parse().unwrap()
    }

    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Node(_, fields) => fields.iter().map(|(_, value)| value).collect(),
            Self::List(items) => items.iter().collect(),
            Self::Atom(_) => Vec::new(),
        }
    }

    fn list(&self, key: &str) -> Vec<&Self> {
        self.get(key).children()
    }

    fn outputs(&self) -> Vec<&Self> {
        self.list("targetList")
            .into_iter()
            .filter(|target| target.get("resjunk").text() == "false")
            .collect()
    }
}

/// A query, and the queries around it, outermost first.
type Levels<'t> = Vec<&'t Tree>;

/// Gathers the `table.column`s behind a part of a view. Unless `generous`, it leaves out those that
/// reasonable tools differ on, such as the filter of a scalar subquery.
pub struct Sources<'t> {
    tables: &'t HashMap<usize, Vec<String>>,
    generous: bool,
    seen: BTreeSet<(*const Tree, Option<usize>)>,
    found: BTreeSet<String>,
}

impl<'t> Sources<'t> {
    /// Of the output column at `index`, or with `None` of the rows. `tables` has the columns of each oid.
    pub fn of(
        view: &'t Tree,
        index: Option<usize>,
        generous: bool,
        tables: &'t HashMap<usize, Vec<String>>,
    ) -> BTreeSet<String> {
        let mut sources = Self { tables, generous, seen: BTreeSet::new(), found: BTreeSet::new() };
        sources.part(&[], view, index);
        sources.found
    }

    fn part(&mut self, around: &[&'t Tree], query: &'t Tree, index: Option<usize>) {
        if !self.seen.insert((query, index)) {
            return;
        }
        let levels = [around, &[query]].concat();
        let operation = query.get("setOperations");
        match index {
            Some(index) if operation.text() == "SETOPERATIONSTMT" => {
                self.branches(&levels, operation, index)
            }
            Some(index) => self.expression(&levels, query.outputs()[index], false),
            None => self.rows(&levels, query),
        }
    }

    fn branches(&mut self, levels: &Levels<'t>, operation: &Tree, index: usize) {
        if operation.text() == "RANGETBLREF" {
            return self.column(levels, operation.number("rtindex"), index + 1);
        }
        self.branches(levels, operation.get("larg"), index);
        let is_union = operation.number("op") == 1;
        if is_union || self.generous {
            self.branches(levels, operation.get("rarg"), index);
        }
    }

    fn rows(&mut self, levels: &Levels<'t>, query: &'t Tree) {
        self.expression(levels, query.get("jointree"), true);
        self.expression(levels, query.get("havingQual"), true);
        self.keys(levels, query.get("groupClause"));
        self.keys(levels, query.get("sortClause"));
        for entry in query.list("rtable") {
            if let Some((around, body)) = body(levels, entry) {
                self.part(&around, body, None);
            }
        }
        // What EXCEPT and INTERSECT compare decides rows too, though the tree does not say so.
        if self.generous && query.get("setOperations").text() == "SETOPERATIONSTMT" {
            for index in 0..query.outputs().len() {
                self.branches(levels, query.get("setOperations"), index);
            }
        }
    }

    fn keys(&mut self, levels: &Levels<'t>, clause: &Tree) {
        for key in clause.children() {
            let targets = levels[levels.len() - 1].list("targetList");
            let target = targets
                .into_iter()
                .find(|t| t.number("ressortgroupref") == key.number("tleSortGroupRef"));
            self.expression(levels, target.unwrap(), false);
        }
    }

    fn column(&mut self, levels: &Levels<'t>, entry: usize, number: usize) {
        let entry = levels[levels.len() - 1].list("rtable")[entry - 1];
        match (entry.number("rtekind"), body(levels, entry)) {
            (_, Some((around, body))) => self.part(&around, body, Some(number - 1)),
            (0, _) => self.found.extend([self.tables[&entry.number("relid")][number - 1].clone()]),
            (2, _) => self.expression(levels, entry.list("joinaliasvars")[number - 1], false),
            _ => self.expression(levels, entry.list("groupexprs")[number - 1], false),
        }
    }

    fn expression(&mut self, levels: &Levels<'t>, node: &'t Tree, in_filter: bool) {
        match node.text() {
            "VAR" => {
                let owner = levels[..levels.len() - node.number("varlevelsup")].to_vec();
                return self.column(&owner, node.number("varno"), node.number("varattno"));
            }
            "SUBLINK" => {
                let (inner, is_exists) = (node.get("subselect"), node.number("subLinkType") == 0);
                self.expression(levels, node.get("testexpr"), in_filter);
                if !is_exists || self.generous {
                    for index in 0..inner.outputs().len() {
                        self.part(levels, inner, Some(index));
                    }
                }
                if in_filter || self.generous {
                    self.part(levels, inner, None);
                }
                return;
            }
            "WINDOWFUNC" => {
                let windows = levels[levels.len() - 1].list("windowClause");
                let window = windows
                    .into_iter()
                    .find(|w| w.number("winref") == node.number("winref"))
                    .unwrap();
                self.keys(levels, window.get("partitionClause"));
                self.keys(levels, window.get("orderClause"));
            }
            _ => {}
        }
        for child in node.children() {
            self.expression(levels, child, in_filter);
        }
    }
}

/// The query behind a subquery or a CTE in FROM, and the levels around it.
fn body<'t>(levels: &Levels<'t>, entry: &'t Tree) -> Option<(Levels<'t>, &'t Tree)> {
    match entry.number("rtekind") {
        1 => Some((levels.clone(), entry.get("subquery"))),
        6 => {
            let around = levels[..levels.len() - entry.number("ctelevelsup")].to_vec();
            let mut ctes = around[around.len() - 1].list("cteList").into_iter();
            let cte = ctes.find(|cte| cte.get("ctename").text() == entry.get("ctename").text())?;
            Some((around, cte.get("ctequery")))
        }
        _ => None,
    }
}
