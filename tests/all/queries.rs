//! Seeded random queries over tables whose column names overlap, so that scoping matters.

use fastrand::Rng;

pub const SCHEMA: &str = "
create table t (a int not null, b int, c int);
create table u (a int, d int not null, e int);
create table w (b int, d int, f int not null);
create table x (g int, h int);
";
const TABLES: [(&str, &[&str]); 4] =
    [("t", &["a", "b", "c"]), ("u", &["a", "d", "e"]), ("w", &["b", "d", "f"]), ("x", &["g", "h"])];
const NAMES: [&str; 10] = ["a", "b", "c", "d", "e", "f", "g", "k", "m", "n"];

#[derive(Clone)]
struct Relation {
    name: String,
    columns: Vec<String>,
}

/// Most of its queries are valid. The database says which.
pub struct Generator {
    rng: Rng,
    ctes: Vec<Relation>,
    aliases: usize,
}

impl Generator {
    pub fn query(seed: u64) -> String {
        Self { rng: Rng::with_seed(seed), ctes: Vec::new(), aliases: 0 }.whole(3, None, &[]).0
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn names(&mut self, count: usize) -> Vec<String> {
        let mut names = NAMES.map(String::from);
        self.rng.shuffle(&mut names);
        names.into_iter().take(count).collect()
    }

    /// A query of `width` columns, or of any number, and their names.
    fn whole(
        &mut self,
        depth: u32,
        width: Option<usize>,
        outer: &[Relation],
    ) -> (String, Vec<String>) {
        let in_sight = self.ctes.len();
        let with = if depth > 0 && self.chance(30) { self.with(depth - 1) } else { String::new() };
        let (mut sql, columns) = self.select(depth, width, outer);
        while depth > 0 && self.chance(15) {
            let operator = self.pick(&["union", "union all", "union all", "except", "intersect"]);
            sql = format!(
                "({sql}) {operator} ({})",
                self.select(depth - 1, Some(columns.len()), outer).0
            );
        }
        self.ctes.truncate(in_sight);
        (with + &sql, columns)
    }

    fn with(&mut self, depth: u32) -> String {
        if self.chance(25) {
            let columns = self.names(3);
            let anchor = self.select(0, Some(3), &[]).0;
            let walk = [Relation { name: "walk".into(), columns: columns.clone() }];
            let [a, b, c] = [(); 3].map(|()| self.expression(0, &walk, &[]));
            self.ctes.extend(walk);
            let list = columns.join(", ");
            return format!(
                "with recursive walk ({list}) as (({anchor}) union all select {a}, {b}, 0 from walk where {c} < 9) "
            );
        }
        // A CTE may take the name of a table, and then hides it.
        let mut names = ["p", "q", "t", "u"];
        self.rng.shuffle(&mut names);
        let mut parts = Vec::new();
        for name in &names[..self.rng.usize(1..3)] {
            let (sql, mut columns) = self.whole(depth, None, &[]);
            let list = self.column_list(&mut columns);
            parts.push(format!("{name}{list} as ({sql})"));
            self.ctes.push(Relation { name: (*name).into(), columns });
        }
        format!("with {} ", parts.join(", "))
    }

    fn column_list(&mut self, columns: &mut [String]) -> String {
        if !self.chance(15) {
            return String::new();
        }
        let count = self.rng.usize(1..=columns.len().min(3));
        columns[..count].clone_from_slice(&["y", "z", "j"].map(String::from)[..count]);
        format!(" ({})", columns[..count].join(", "))
    }

    fn item(&mut self, depth: u32, before: &[Relation], outer: &[Relation]) -> (String, Relation) {
        self.aliases += 1;
        let name = format!("r{}", self.aliases);
        let (source, mut columns) = if depth > 0 && self.chance(30) {
            let lateral = !before.is_empty() && self.chance(40);
            let seen = if lateral { [before, outer].concat() } else { outer.to_vec() };
            let (sql, columns) = self.whole(depth - 1, None, &seen);
            (format!("{}({sql})", if lateral { "lateral " } else { "" }), columns)
        } else {
            let (table, columns) = self.pick(&TABLES);
            let ctes = self.ctes.clone();
            let wanted = if !ctes.is_empty() && self.chance(60) {
                self.pick(&ctes).name
            } else {
                table.into()
            };
            let cte = ctes.into_iter().rev().find(|cte| cte.name == wanted);
            (
                wanted,
                cte.map_or_else(
                    || columns.iter().map(|&name| name.into()).collect(),
                    |cte| cte.columns,
                ),
            )
        };
        let list = self.column_list(&mut columns);
        (format!("{source} {name}{list}"), Relation { name, columns })
    }

    /// A FROM clause, its items, and the columns of its `*`.
    fn from(&mut self, depth: u32, outer: &[Relation]) -> (String, Vec<Relation>, Vec<String>) {
        let (mut sql, first) = self.item(depth, &[], outer);
        let (mut star, mut items) = (first.columns.clone(), vec![first]);
        while items.len() < 3 && self.chance(45) {
            let (text, item) = self.item(depth, &items, outer);
            let shared: Vec<_> =
                star.iter().filter(|name| item.columns.contains(name)).cloned().collect();
            let kinds: &[_] = if text.starts_with("lateral") {
                &["join", "left join"]
            } else {
                &["join", "left join", "right join", "full join"]
            };
            let (kind, mut added) = (self.pick(kinds), item.columns.clone());
            items.push(item);
            let merged = match self.rng.u32(..10) {
                0..3 if !shared.is_empty() => {
                    sql += &format!(" {kind} {text} using ({})", shared[0]);
                    &shared[..1]
                }
                3 => {
                    sql += &format!(" natural {kind} {text}");
                    &shared[..]
                }
                _ => {
                    let [left, right] =
                        [&items[..1], &items[items.len() - 1..]].map(|side| self.qualified(side));
                    sql += &format!(" {kind} {text} on {left} = {right}");
                    &[]
                }
            };
            star.append(&mut added);
            star.retain(|name| !merged.contains(name));
            star.splice(..0, merged.iter().cloned());
        }
        (sql, items, star)
    }

    fn select(
        &mut self,
        depth: u32,
        width: Option<usize>,
        outer: &[Relation],
    ) -> (String, Vec<String>) {
        let (from, items, star) = self.from(depth, outer);
        let mut tail = String::new();
        if self.chance(40) {
            tail += &format!(" where {}", self.condition(depth, &items, outer));
        }
        let is_distinct =
            |names: &[String]| names.iter().enumerate().all(|(i, name)| !names[..i].contains(name));
        if width.is_none() && self.chance(25) {
            let item = self.pick(&items);
            return match is_distinct(&star) {
                true => (format!("select * from {from}{tail}"), star),
                false => (format!("select {}.* from {from}{tail}", item.name), item.columns),
            };
        }
        let count = width.unwrap_or_else(|| self.rng.usize(1..4));
        let (names, style) = (self.names(count), self.rng.u32(..10));
        let mut list = Vec::new();
        for (index, name) in names.iter().enumerate() {
            let value = match style {
                0 | 1 if index > 0 => format!(
                    "{}({})::int",
                    self.pick(&["sum", "max", "count"]),
                    self.expression(0, &items, &[])
                ),
                0 | 1 => self.qualified(&items),
                2 if index == 0 => format!("max({}) over later", self.qualified(&items)),
                3 if index == 0 => format!(
                    "lag({}) over (partition by {})",
                    self.qualified(&items),
                    self.column(&items, &[])
                ),
                _ => self.expression(depth, &items, outer),
            };
            list.push(format!("{value} as {name}"));
        }
        match style {
            0 => tail += " group by 1",
            1 => tail += &format!(" group by 1 having min({}) > 0", self.qualified(&items)),
            2 => {
                tail += &format!(
                    " window base as (partition by {}), later as (base order by {})",
                    self.column(&items, &[]),
                    self.qualified(&items)
                )
            }
            4 => tail += &format!(" order by {} limit 5", self.pick(&names)),
            5 => tail += &format!(" order by {} + 1, 1", self.column(&items, &[])),
            _ => {}
        }
        (format!("select {} from {from}{tail}", list.join(", ")), names)
    }

    fn qualified(&mut self, items: &[Relation]) -> String {
        let item = self.pick(items);
        format!("{}.{}", item.name, self.pick(&item.columns))
    }

    fn column(&mut self, items: &[Relation], outer: &[Relation]) -> String {
        let level = if !outer.is_empty() && self.chance(30) { outer } else { items };
        let column = self.qualified(level);
        let bare = column.split_once('.').unwrap().1;
        let holders =
            level.iter().filter(|item| item.columns.iter().any(|name| name == bare)).count();
        // A bare name may mean another column than the one that was picked, which is the point.
        if self.chance(if holders == 1 { 60 } else { 10 }) { bare.into() } else { column }
    }

    fn expression(&mut self, depth: u32, items: &[Relation], outer: &[Relation]) -> String {
        let [a, b] = [(); 2].map(|()| self.column(items, outer));
        match self.rng.u32(..12) {
            0 => format!("{a} + {b}"),
            1 => format!("coalesce({a}, {b}, 0)"),
            2 => format!("nullif({a}, {b})"),
            3 => "7".into(),
            4 => format!(
                "case when {} then {a} else {b} end",
                self.condition(depth.saturating_sub(1), items, outer)
            ),
            5 if depth > 0 => {
                format!("({})", self.whole(depth - 1, Some(1), &[items, outer].concat()).0)
            }
            _ => a,
        }
    }

    fn condition(&mut self, depth: u32, items: &[Relation], outer: &[Relation]) -> String {
        let [a, b] = [(); 2].map(|()| self.column(items, outer));
        let seen = [items, outer].concat();
        match self.rng.u32(..6) {
            0 if depth > 0 => format!("{a} in ({})", self.whole(depth - 1, Some(1), &seen).0),
            1 if depth > 0 => format!("exists ({})", self.whole(depth - 1, None, &seen).0),
            2 => format!("{a} is null or {b} between 1 and 5"),
            _ => format!("{a} < {b}"),
        }
    }
}
