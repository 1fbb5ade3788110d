//! Evaluates expressions and looks up names.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::control::Way;
use super::heap::{Key, Obj};
use super::value::{Atom, Lazy, Value};
use super::{Eval, Machine, Stop};
use crate::flow::ir::{At, Expr, Item};
use crate::flow::sym::{Sym, sym};
use crate::limits;

impl Machine {
    pub(super) fn eval(&mut self, expr: &Expr) -> Eval {
        if !self.spend(1) {
            return Err(Stop);
        }
        Ok(match expr {
            Expr::Unknown => Value::UNKNOWN,
            Expr::Null => Value::NULL,
            Expr::Bool(truth) => (*truth).into(),
            Expr::Int(number) => Atom::Int(*number).into(),
            Expr::Str(text, at) => Atom::Str(*text, *at).into(),
            Expr::Name(name) => self.look_up(*name),
            _ if self.depth > limits::NESTING * 40 => {
                self.fuel = 0;
                return Err(Stop);
            }
            _ => {
                self.depth += 1;
                let value = self.compound(expr);
                self.depth -= 1;
                value?
            }
        })
    }

    fn compound(&mut self, expr: &Expr) -> Eval {
        Ok(match expr {
            Expr::Member(object, name, at) => {
                let object = self.eval(object)?;
                self.cite(*at);
                let member = self.member(&object, *name).or_unknown();
                if at.is_real() { self.arrived(member) } else { member }
            }
            Expr::Index(object, key, at) => {
                let object = self.eval(object)?;
                let key = self.eval(key)?;
                self.cite(*at);
                let element = self.index(&object, &key).or_unknown();
                if at.is_real() { self.arrived(element) } else { element }
            }
            Expr::Call(call) => self.eval_call(call)?,
            Expr::Block(steps) => {
                let mut last = Value::NULL;
                for step in steps {
                    last = self.eval(step)?;
                }
                last
            }
            Expr::Assign(pattern, value) => {
                let value = self.eval(value)?;
                self.assign(pattern, value.clone())?;
                value
            }
            Expr::Matches(pattern, value) => {
                let value = self.eval(value)?;
                self.assign(pattern, value)?.map_or(Value::UNKNOWN, Value::from)
            }
            Expr::If(arms, otherwise) => self.choose(arms, otherwise)?,
            Expr::Operate(operator, operands, at) => self.operate(*operator, operands, *at)?,
            Expr::Return(value) => {
                let value = self.eval(value)?;
                return Err(self.leave(Way::Return, &value));
            }
            _ => self.rare(expr)?,
        })
    }

    /// Kept out of line so that the common cases have a small stack frame.
    #[inline(never)]
    fn rare(&mut self, expr: &Expr) -> Eval {
        Ok(match expr {
            Expr::Text(parts, at) => {
                let parts = self.eval_all(parts)?;
                self.cite(*at);
                self.concatenate(&parts)
            }
            Expr::Module(ups, path) => self.import(*ups, path),
            Expr::TypeParameter(name) => match self.in_scope(*name) {
                Value::Nothing => Atom::TypeParameter(*name).into(),
                given => given,
            },
            Expr::Applied(head, arguments) => {
                let head = self.eval(head)?;
                let arguments = self.eval_all(arguments)?;
                self.apply(&head, arguments)
            }
            Expr::List(items) => self.literal(self.libraries.list.clone(), items)?.into(),
            Expr::Tuple(items) => self.literal(self.libraries.tuple.clone(), items)?.into(),
            Expr::Map(items) => self.literal(self.libraries.dict.clone(), items)?.into(),
            Expr::Record(class, items, at) => self.record(class, items, *at)?,
            Expr::Function(function) => self.define_function(function)?,
            Expr::Class(class) => self.define_class(class)?,
            Expr::Extend(extension) => self.extend_later(extension),
            Expr::Namespace(name, body, path) => self.declare_module(*name, body.as_deref(), *path),
            Expr::Lazy(inner) => self.lazy(inner),
            Expr::Glob(inner) => {
                let scope = self.scope.clone();
                let lazy = self.lazy(inner);
                // A macro call may have other effects, such as declaring a table, so it is always
                // evaluated.
                if matches!(**inner, Expr::Call(_)) {
                    self.entries.unforced.push(lazy.clone());
                }
                self.heap.widen(&scope, Key::Any, &lazy);
                Value::NULL
            }
            Expr::Scoped(inner) => {
                let scope = self.new_scope(&self.scope.clone());
                let module = self.module.clone();
                self.within(&scope, &module, |it| it.eval(inner))?
            }
            Expr::Typed(value, declared) => {
                let value = self.eval(value)?;
                if !self.may_change_type(&value) {
                    return Ok(value);
                }
                let declared = self.eval(declared)?;
                self.conform(value, &declared)
            }
            Expr::Loop(repeated) => self.repeat(repeated)?,
            Expr::Try(attempt) => self.catch(attempt)?,
            Expr::Break(value) => {
                let value = self.eval(value)?;
                return Err(self.leave(Way::Break, &value));
            }
            Expr::Continue => return Err(self.leave(Way::Continue, &Value::Nothing)),
            Expr::Raise(error) => {
                let error = self.eval(error)?;
                let error = self.if_traced(&error);
                self.raised.join(&error);
                return Err(Stop);
            }
            Expr::Yield(item) => {
                if let Some(list) = self.yields.clone() {
                    self.add_item(&list, item)?;
                }
                Value::UNKNOWN
            }
            Expr::Propagate(value) => {
                let value = self.eval(value)?;
                self.may_return(&value.only(|atom| matches!(atom, Atom::Failed(_))));
                let value = value.only(|atom| !matches!(atom, Atom::Failed(_)));
                if value.is_nothing() { Value::UNKNOWN } else { value }
            }
            Expr::Delete(pattern) => {
                self.assign(pattern, Atom::Gone.into())?;
                Value::NULL
            }
            _ => Value::UNKNOWN,
        })
    }

    pub(super) fn eval_all(&mut self, all: &[Expr]) -> Result<Vec<Value>, Stop> {
        all.iter().map(|one| self.eval(one)).collect()
    }

    pub(super) fn new_scope(&mut self, outer: &Obj) -> Obj {
        self.heap.make(self.libraries.scope.clone(), At::NOWHERE, Some(outer.clone()))
    }

    fn lazy(&self, expr: &Arc<Expr>) -> Value {
        let scope = self.scope.clone();
        let module = self.module.clone();
        Atom::Lazy(Rc::new(Lazy { expr: expr.clone(), scope, module, value: RefCell::default() }))
            .into()
    }

    /// Evaluates the lazy atoms in a value.
    pub(super) fn force(&mut self, value: Value) -> Value {
        if !value.has(|atom| matches!(atom, Atom::Lazy(_))) {
            return value;
        }
        let one = |atom: &Atom| {
            let Atom::Lazy(lazy) = atom else { return atom.clone().into() };
            if let Some(known) = &*lazy.value.borrow() {
                return known.clone();
            }
            lazy.value.replace(Some(Value::Nothing));
            let value =
                self.lastingly(|it| it.within(&lazy.scope, &lazy.module, |it| it.eval(&lazy.expr)));
            let value = value.unwrap_or_default();
            // A module that is still loading may not have defined the name yet.
            let is_final = !(value.has_unknown() && self.modules.is_loading());
            lazy.value.replace(is_final.then(|| value.clone()));
            value
        };
        value.atoms().iter().map(one).collect()
    }

    fn record(&mut self, class: &Expr, items: &[Item], at: At) -> Eval {
        let class = self.eval(class)?;
        // A model may stand for a type that a macro makes.
        if class.objects().next().is_some() {
            let arguments = self.arguments(items)?;
            self.cite(at);
            return Ok(self.call_method(&class, sym!("__record__"), arguments));
        }
        let class = self.classes_of(&class).pop().unwrap_or_else(|| self.libraries.record.clone());
        self.cite(at);
        let object = self.new_object(class);
        for item in items {
            match item {
                Item::Named(name, value) => {
                    let value = self.eval(value)?;
                    self.cite(at);
                    let value = self.as_field(&object, *name, value);
                    object.put(Key::Name(*name), value);
                }
                Item::Merge(base) => {
                    let base = self.eval(base)?;
                    for field in self.fields(&object.class).iter() {
                        let is_given = |item: &Item| matches!(item, Item::Named(name, _) if *name == field.name);
                        if !items.iter().any(is_given) {
                            object.put(
                                Key::Name(field.name),
                                self.member(&base, field.name).or_unknown(),
                            );
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(object.into())
    }

    /// Resolves a name in the scopes, then in glob imports, then among builtins and libraries.
    pub(super) fn look_up(&mut self, name: Sym) -> Value {
        let value = self.in_scope(name);
        if !value.is_nothing() {
            return value;
        }
        if self.is_in_model() {
            return self.in_models(name);
        }
        let mut scope = Some(self.scope.clone());
        while let Some(inner) = scope {
            let found = self.through_globs(&inner, name);
            if !found.is_nothing() {
                return found;
            }
            scope = inner.outer.clone();
        }
        self.outside(name)
    }

    pub(super) fn in_scope(&mut self, name: Sym) -> Value {
        let mut scope = &self.scope;
        loop {
            let cell = scope.cell(Key::Name(name));
            let (is_all, found) = match cell {
                Value::One(Atom::Unset) => (false, Value::Nothing),
                Value::One(Atom::Gone) | Value::Many(_) => (!cell.may_be_unset(), cell.held()),
                one => (true, one),
            };
            match &scope.outer {
                None if !found.is_nothing() && self.reassigned.contains(&name) => {
                    return self.changing_global(&scope.clone(), name, found);
                }
                Some(outer) if !is_all && found.is_nothing() => scope = outer,
                _ => return self.force(found),
            }
        }
    }

    /// The class whose body contains the running code.
    pub(super) fn own_class(&mut self) -> Value {
        self.in_scope(sym!("__class__"))
    }
}
