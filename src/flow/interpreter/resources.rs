//! Resource files that code loads text from: SQL queries and templates.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Interpreter;
use super::heap::CellKey;
use super::leaves::UseKind;
use super::text::{text_parts, text_with_placeholders};
use super::value::{Atom, TextPart, Value};
use crate::flow::ir::{Expr, Span};
use crate::flow::lower::template;
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, GapCode, Transform};
use crate::text::path;

#[derive(Default)]
pub struct Resources {
    /// The resource that a name resolved to, for each file that used the name.
    resolved: FxHashMap<(u32, Sym), Option<usize>>,
    texts: FxHashMap<usize, Option<(Sym, Span)>>,
    templates: FxHashMap<Sym, Rc<Expr>>,
    /// The steps have run out before a tag or a filter of the current page.
    pub has_skipped_calls: bool,
    pub open_templates: usize,
    /// For each resource that was read, the code file that first named it.
    referrers: FxHashMap<u32, u32>,
}

impl Interpreter {
    /// The current code file, or the one that loaded the current template.
    pub fn current_file(&self) -> Option<&crate::flow::File> {
        let file = self.resources.referrers.get(&self.at.file).unwrap_or(&self.at.file);
        self.program.files.get(*file as usize)
    }

    /// The nearest resource whose path ends with the constant suffix of `written`.
    fn nearest_resource(&self, written: &str) -> Option<usize> {
        let own = &self.current_file()?.path;
        let mut tail = written.rsplit(['*', '}']).next()?;
        while let Some(rest) = ["/", "./", "../"].iter().find_map(|start| tail.strip_prefix(start))
        {
            tail = rest;
        }
        let fits = |path: &str| {
            path.strip_suffix(tail).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        let shared = |path: &str| path::shared_depth(path, own);
        let fitting = self.program.resources.iter().enumerate().filter(|(_, one)| fits(&one.path));
        let foreign = &self.application.foreign_folders;
        fitting
            .filter(|(_, one)| !foreign.iter().any(|folder| path::is_within(&one.path, folder)))
            .max_by_key(|(_, one)| (shared(&one.path), std::cmp::Reverse(one.path.len())))
            .map(|(index, _)| index)
    }

    fn load_resource(&mut self, name: &Atom) -> Option<(Sym, Span)> {
        let key = (self.at.file, Sym::new(&text_with_placeholders(name, "*")?));
        let index = self.resources.resolved.get(&key).copied().unwrap_or_else(|| {
            // A template loader may map a prefix to a folder, so try without the prefix too.
            let rest =
                key.1.split_once('/').map(|(_, rest)| rest).filter(|rest| !rest.ends_with(".sql"));
            self.nearest_resource(&key.1).or_else(|| self.nearest_resource(rest?))
        });
        self.resources.resolved.insert(key, index);
        let index = index?;
        let count = self.program.files.len();
        let Resources { texts, referrers: users, .. } = &mut self.resources;
        *texts.entry(index).or_insert_with(|| {
            let text = (self.program.resources[index].read)()?;
            let at = Span { file: (count + index) as u32, start: 0, end: text.len() as u32 };
            users.insert(at.file, users.get(&key.0).copied().unwrap_or(key.0));
            self.findings.files.push(at.file);
            Some((Sym::new(&text), at))
        })
    }

    /// The text of each file that a path may mean.
    pub fn resource_text(&mut self, path: &Value) -> Value {
        let texts = path.atoms().iter().filter_map(|path| self.load_resource(path));
        texts.map(|(text, at)| Atom::Str(text, at)).collect()
    }

    /// The parts of `given` that a template prints. Templates are parsed loosely, so the result is
    /// `inferred`.
    pub fn render_template(&mut self, name: &Value, given: &Value) -> Value {
        // A template is given by its name, or else as text.
        let written = |atom: &Atom| {
            let text = text_with_placeholders(atom, " ")?;
            let parts = text_parts(atom)?;
            let TextPart::Literal(_, at) = *parts.first()? else { return None };
            text.contains(['{', '<'])
                .then(|| Atom::Str(Sym::new(&text), at))
                .filter(|_| !text.starts_with("${"))
        };
        let texts =
            self.resource_text(name).union(name.atoms().iter().filter_map(written).collect());
        let at = self.at;
        // The page around the values is no data, and so no gap.
        let mut page = Value::from(Atom::Unknown(Some(Sym::new("builtins.template"))));
        for atom in texts.atoms() {
            let Atom::Str(text, whole) = *atom else { continue };
            let lower = || Rc::new(template::lower(&text, whole));
            let body = self.resources.templates.entry(text).or_insert_with(lower).clone();
            self.resources.open_templates += 1;
            page.join(&self.eval_template(&body, given));
            self.resources.open_templates -= 1;
            self.at = at;
        }
        if self.resources.open_templates == 0
            && std::mem::take(&mut self.resources.has_skipped_calls)
        {
            self.record_budget_gap(
                "the steps have run out before some of the tags and filters of this page",
            );
        }
        if texts.is_nothing() {
            let message = "the template that these values are given was not found";
            let mut reads = self.sources(given);
            // A row in the context holds no value until the template reads it.
            reads.extend(self.sources_in_hand());
            if !reads.is_empty() {
                self.record_gap(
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

    fn eval_template(&mut self, body: &Rc<Expr>, given: &Value) -> Value {
        let id = Rc::as_ptr(body) as usize;
        if self.call_stack.contains(&id) || self.call_stack.len() >= crate::limits::FUNCTION_DEPTH {
            return Value::Nothing;
        }
        let context = self.new_object(self.libraries.dict.clone());
        let list = self.new_object(self.libraries.list.clone());
        self.merge_into(&context, given);
        let module = self.modules.model_module.clone();
        let scope = self.new_scope(&module.scope);
        scope.put(CellKey::Name(sym!("context")), context.into());
        let outer = self.yielded.replace(list.clone());
        let at = self.at;
        self.call_stack.push(id);
        _ = self.with_scope(&scope, &module, |it| it.eval(body));
        self.call_stack.pop();
        (self.yielded, self.at) = (outer, at);
        let page = self.stringify(&list.into(), UseKind::Printed, Transform::Compute);
        self.capped_copy(&page, Class::Inferred)
    }
}
