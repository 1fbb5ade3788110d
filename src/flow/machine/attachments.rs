//! Resource files that code loads text from: SQL queries and templates.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Machine;
use super::heap::Key;
use super::leaves::Sight;
use super::text::{parts_of, spelled};
use super::value::{Atom, Part, Value};
use crate::flow::ir::{At, Expr};
use crate::flow::lower::template;
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, GapCode, Transform};
use crate::text::path;

#[derive(Default)]
pub struct Attachments {
    /// The resource that a name resolved to, for each file that used the name.
    found: FxHashMap<(u32, Sym), Option<usize>>,
    texts: FxHashMap<usize, Option<(Sym, At)>>,
    templates: FxHashMap<Sym, Rc<Expr>>,
    /// For each resource that was read, the code file that first named it.
    pub users: Vec<u32>,
}

impl Machine {
    /// The current code file, or the one that loaded the current template.
    pub(super) fn own_file(&self) -> Option<&crate::flow::File> {
        let files = &self.program.files;
        let index = self.at.file as usize;
        files
            .get(index)
            .or_else(|| files.get(*self.attachments.users.get(index - files.len())? as usize))
    }

    /// The nearest resource whose path ends with the constant suffix of `written`.
    fn nearest(&self, written: &str) -> Option<usize> {
        let own = &self.own_file()?.path;
        let mut tail = written.rsplit(['*', '}']).next()?;
        while let Some(rest) = ["/", "./", "../"].iter().find_map(|start| tail.strip_prefix(start))
        {
            tail = rest;
        }
        let fits = |path: &str| {
            path.strip_suffix(tail).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        let shared = |path: &str| path::shared_depth(path, own);
        let fitting =
            self.program.attachments.iter().enumerate().filter(|(_, one)| fits(&one.path));
        fitting
            .max_by_key(|(_, one)| (shared(&one.path), std::cmp::Reverse(one.path.len())))
            .map(|(index, _)| index)
    }

    fn attached(&mut self, name: &Atom) -> Option<(Sym, At)> {
        let key = (self.at.file, Sym::new(&spelled(name, "*")?));
        let index = self.attachments.found.get(&key).copied().unwrap_or_else(|| {
            // A template loader may map a prefix to a folder, so try without the prefix too.
            let rest =
                key.1.split_once('/').map(|(_, rest)| rest).filter(|rest| !rest.ends_with(".sql"));
            self.nearest(&key.1).or_else(|| self.nearest(rest?))
        });
        self.attachments.found.insert(key, index);
        let index = index?;
        let count = self.program.files.len();
        let Attachments { texts, users, .. } = &mut self.attachments;
        *texts.entry(index).or_insert_with(|| {
            let text = (self.program.attachments[index].read)()?;
            let at = At { file: (count + users.len()) as u32, start: 0, end: text.len() as u32 };
            users.push((key.0 as usize).checked_sub(count).map_or(key.0, |outer| users[outer]));
            self.found.attachments.push(index);
            Some((Sym::new(&text), at))
        })
    }

    /// The text of each file that a path may mean.
    pub(super) fn included(&mut self, path: &Value) -> Value {
        let texts = path.atoms().iter().filter_map(|path| self.attached(path));
        texts.map(|(text, at)| Atom::Str(text, at)).collect()
    }

    /// The parts of `given` that a template prints. Templates are parsed loosely, so the result is
    /// `inferred`.
    pub(super) fn render(&mut self, name: &Value, given: &Value) -> Value {
        // A template is given by its name, or else as text.
        let written = |atom: &Atom| {
            let text = spelled(atom, " ")?;
            let parts = parts_of(atom)?;
            let Part::Known(_, at) = *parts.first()? else { return None };
            text.contains(['{', '<'])
                .then(|| Atom::Str(Sym::new(&text), at))
                .filter(|_| !text.starts_with("${"))
        };
        let texts = self.included(name).or(name.atoms().iter().filter_map(written).collect());
        let at = self.at;
        let mut page = Value::UNKNOWN;
        for atom in texts.atoms() {
            let Atom::Str(text, whole) = *atom else { continue };
            let lower = || Rc::new(template::lower(&text, whole));
            let body = self.attachments.templates.entry(text).or_insert_with(lower).clone();
            page.join(&self.printed(&body, given));
            self.at = at;
        }
        if texts.is_nothing() {
            let message = "the template that these values are given was not found";
            let reads = self.sources(given);
            if !reads.is_empty() {
                self.doubt(
                    GapCode::Unresolved,
                    message.into(),
                    message.into(),
                    "check the template by hand",
                    reads,
                );
            }
            page.join(&self.derive(given, Transform::Compute, Class::Inferred));
        }
        page
    }

    fn printed(&mut self, body: &Rc<Expr>, given: &Value) -> Value {
        let id = Rc::as_ptr(body) as usize;
        if self.stack.contains(&id) || self.stack.len() >= crate::limits::FUNCTION_DEPTH {
            return Value::Nothing;
        }
        let context = self.new_object(self.libraries.dict.clone());
        let list = self.new_object(self.libraries.list.clone());
        self.merge_into(&context, given);
        let module = self.modules.of_models.clone();
        let scope = self.new_scope(&module.scope);
        scope.put(Key::Name(sym!("context")), context.into());
        let outer = self.yields.replace(list.clone());
        let at = self.at;
        self.stack.push(id);
        _ = self.within(&scope, &module, |it| it.eval(body));
        self.stack.pop();
        (self.yields, self.at) = (outer, at);
        let page = self.shown(&list.into(), Sight::Printed, Transform::Compute);
        self.weakened(&page, Class::Inferred)
    }
}
