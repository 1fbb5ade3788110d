//! Evaluates expressions and looks up names.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::control::Jump;
use super::heap::{CellKey, ObjectRef};
use super::value::{Atom, Lazy, Value};
use super::{Diverged, EvalResult, Interpreter};
use crate::flow::ir::{Expr, Item, Span};
use crate::flow::sym::{Sym, sym};
use crate::limits;

impl Interpreter {
    #[inline]
    pub fn eval(&mut self, expr: &Expr) -> EvalResult {
        if !self.spend_fuel(1) {
            return Err(Diverged);
        }
        match expr {
            Expr::Name(name) => Ok(self.look_up(*name)),
            _ => self.eval_nested(expr),
        }
    }

    fn eval_nested(&mut self, expr: &Expr) -> EvalResult {
        match expr {
            Expr::Unknown => Ok(Value::UNKNOWN),
            Expr::Null => Ok(Value::NULL),
            Expr::Bool(truth) => Ok((*truth).into()),
            Expr::Int(number) => Ok(Atom::Int(*number).into()),
            Expr::Float(number) => Ok(Atom::Float(*number).into()),
            Expr::Str(text, at) => Ok(Atom::Str(*text, *at).into()),
            _ if self.depth > limits::NESTING * 40 => {
                self.fuel = 0;
                Err(Diverged)
            }
            _ => {
                self.depth += 1;
                let value = self.eval_compound(expr);
                self.depth -= 1;
                value
            }
        }
    }

    fn eval_compound(&mut self, expr: &Expr) -> EvalResult {
        if self.recording.is_some()
            && let Some(result) = self.eval_recorded(expr)
        {
            return result;
        }
        Ok(match expr {
            Expr::Member(object, name, at) => {
                let object = self.eval(object)?;
                self.set_location(*at);
                let member = self.member(&object, *name).or_unknown();
                if at.is_in_source() { self.with_arrival_step(member) } else { member }
            }
            Expr::Index(object, key, at) => {
                let object = self.eval(object)?;
                let key = self.eval(key)?;
                self.set_location(*at);
                let element = self.index(&object, &key).or_unknown();
                if at.is_in_source() { self.with_arrival_step(element) } else { element }
            }
            Expr::Call(call) => return self.eval_call(call),
            Expr::Block(steps) => {
                let Some((last, steps)) = steps.split_last() else { return Ok(Value::NULL) };
                for step in steps {
                    self.eval(step)?;
                }
                return self.eval(last);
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
            Expr::If(arms, otherwise) => return self.eval_if(arms, otherwise),
            Expr::Operation(operator, operands, at) => {
                return self.eval_operation(*operator, operands, *at);
            }
            Expr::Return(value) => {
                let value = self.eval(value)?;
                return Err(self.jump(Jump::Return, &value));
            }
            _ => return self.eval_uncommon(expr),
        })
    }

    /// Kept out of line so that the common cases have a small stack frame.
    #[inline(never)]
    fn eval_uncommon(&mut self, expr: &Expr) -> EvalResult {
        Ok(match expr {
            Expr::Concat(parts, at) => {
                let parts = self.eval_all(parts)?;
                self.set_location(*at);
                self.concatenate(&parts)
            }
            Expr::Module(ups, path) => self.import(*ups, path),
            Expr::TypeParameter(name) => match self.look_up_in_scopes(*name) {
                Value::Nothing => Atom::TypeParameter(*name).into(),
                given => given,
            },
            Expr::Generic(head, arguments) => {
                let head = self.eval(head)?;
                let arguments = self.eval_all(arguments)?;
                self.apply_type_arguments(&head, arguments)
            }
            Expr::List(items) => self.eval_collection(self.libraries.list.clone(), items)?.into(),
            Expr::Tuple(items) => self.eval_collection(self.libraries.tuple.clone(), items)?.into(),
            Expr::Map(items) => self.eval_collection(self.libraries.dict.clone(), items)?.into(),
            Expr::StructLiteral(class, items, at) => self.eval_struct_literal(class, items, *at)?,
            Expr::Function(function) => self.define_function(function)?,
            Expr::Class(class) => self.define_class(class)?,
            Expr::Impl(extension) => self.defer_impl(extension),
            Expr::Submodule(name, body, path) => self.declare_module(*name, body.as_deref(), *path),
            Expr::Lazy(inner) => self.new_lazy(inner),
            Expr::GlobImport(inner) => {
                let scope = self.scope.clone();
                let lazy = self.new_lazy(inner);
                // A macro call may have other effects, such as declaring a table, so it is always
                // evaluated.
                if matches!(**inner, Expr::Call(_)) {
                    self.entry_points.pending_lazies.push(lazy.clone());
                }
                self.heap.weak_update(&scope, CellKey::Any, &lazy);
                Value::NULL
            }
            Expr::Scoped(inner) => {
                let scope = self.new_scope(&self.scope.clone());
                let module = self.module.clone();
                self.with_scope(&scope, &module, |it| it.eval(inner))?
            }
            Expr::Typed(value, declared) => {
                let value = self.eval(value)?;
                if !self.may_change_type(&value) {
                    return Ok(value);
                }
                let declared = self.eval(declared)?;
                self.coerce(value, &declared)
            }
            Expr::Loop(repeated) => self.eval_loop(repeated)?,
            Expr::ForEach(each) => self.eval_for_each(each)?,
            Expr::Using(using) => self.eval_using(using)?,
            Expr::Try(attempt) => self.eval_try(attempt)?,
            Expr::Break(value) => {
                let value = self.eval(value)?;
                return Err(self.jump(Jump::Break, &value));
            }
            Expr::Continue => return Err(self.jump(Jump::Continue, &Value::Nothing)),
            Expr::Labelled(label, body) => {
                self.with_jump_target(Jump::Label(*label), |it| it.eval(body))?
            }
            Expr::Leave(label, value) => {
                let value = self.eval(value)?;
                return Err(self.jump(Jump::Label(*label), &value));
            }
            Expr::Raise(error) => {
                let error = self.eval(error)?;
                return Err(self.raise(&error));
            }
            Expr::Yield(item) => self.eval_yield(item)?,
            Expr::Propagate(value) => {
                let value = self.eval(value)?;
                self.may_return(&value.filter(|atom| matches!(atom, Atom::Err(_))));
                let value = value.filter(|atom| !matches!(atom, Atom::Err(_)));
                if value.is_nothing() { Value::UNKNOWN } else { value }
            }
            Expr::Delete(pattern) => {
                self.assign(pattern, Atom::Deleted.into())?;
                Value::NULL
            }
            _ => Value::UNKNOWN,
        })
    }

    pub fn eval_all(&mut self, all: &[Expr]) -> Result<Vec<Value>, Diverged> {
        let mut values = Vec::with_capacity(all.len());
        for one in all {
            values.push(self.eval(one)?);
        }
        Ok(values)
    }

    pub fn new_scope(&mut self, outer: &ObjectRef) -> ObjectRef {
        self.heap.allocate(self.libraries.scope.clone(), Span::NOWHERE, Some(outer.clone()))
    }

    fn new_lazy(&self, expr: &Arc<Expr>) -> Value {
        let scope = self.scope.clone();
        let module = self.module.clone();
        Atom::Lazy(Rc::new(Lazy { expr: expr.clone(), scope, module, value: RefCell::default() }))
            .into()
    }

    /// Evaluates the lazy atoms in a value.
    #[inline]
    pub fn force(&mut self, value: Value) -> Value {
        if value.any(|atom| matches!(atom, Atom::Lazy(_))) {
            self.force_each(&value)
        } else {
            value
        }
    }

    fn force_each(&mut self, value: &Value) -> Value {
        let one = |atom: &Atom| {
            let Atom::Lazy(lazy) = atom else { return atom.clone().into() };
            if let Some(known) = &*lazy.value.borrow() {
                return known.clone();
            }
            lazy.value.replace(Some(Value::Nothing));
            let value = self.in_global_heap(|it| {
                it.with_scope(&lazy.scope, &lazy.module, |it| it.eval(&lazy.expr))
            });
            let value = value.unwrap_or_default();
            // A module that is still loading may not have defined the name yet.
            let is_final = !(value.has_unknown() && self.modules.is_loading());
            lazy.value.replace(is_final.then(|| value.clone()));
            value
        };
        value.atoms().iter().map(one).collect()
    }

    fn eval_struct_literal(&mut self, class: &Expr, items: &[Item], at: Span) -> EvalResult {
        let class = self.eval(class)?;
        let class = self.classes_of(&class).pop().unwrap_or_else(|| self.libraries.record.clone());
        self.set_location(at);
        let object = self.new_object(class);
        for item in items {
            match item {
                Item::Named(name, value) => {
                    let value = self.eval(value)?;
                    self.set_location(at);
                    let value = self.coerce_to_field(&object, *name, value);
                    object.put(CellKey::Name(*name), value);
                }
                Item::SpreadMap(base) => {
                    let mut base = self.eval(base)?;
                    if base.objects().any(|one| !one.class.is_subclass_of(&object.class)) {
                        base = self.coerce(base, &object.class.clone().into());
                    }
                    for field in self.fields(&object.class).iter() {
                        let is_given = |item: &Item| matches!(item, Item::Named(name, _) if *name == field.name);
                        if !items.iter().any(is_given) {
                            object.put(
                                CellKey::Name(field.name),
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
    pub fn look_up(&mut self, name: Sym) -> Value {
        let value = self.look_up_in_scopes(name);
        if !value.is_nothing() {
            return value;
        }
        if self.is_in_model() {
            return self.look_up_in_model(name);
        }
        let mut scope = Some(self.scope.clone());
        while let Some(inner) = scope {
            let found = self.look_up_in_globs(&inner, name);
            if !found.is_nothing() {
                return found;
            }
            scope = inner.parent_scope.clone();
        }
        self.look_up_external(name)
    }

    pub fn look_up_in_scopes(&mut self, name: Sym) -> Value {
        let mut scope = &self.scope;
        let found = loop {
            // A variable that was deleted still hides an outer one.
            let own = |cell: &Value| {
                Some(cell.if_set()).filter(|found| !found.is_nothing() || !cell.may_be_unset())
            };
            if let Some(Some(found)) = scope.with_cell(CellKey::Name(name), own) {
                break found;
            }
            match &scope.parent_scope {
                Some(outer) => scope = outer,
                None => return Value::Nothing,
            }
        };
        if scope.parent_scope.is_none() && !found.is_nothing() && self.reassigned.contains(&name) {
            return self.reassigned_global(&scope.clone(), name, found);
        }
        self.force(found)
    }

    /// The class whose body contains the running code.
    pub fn enclosing_class(&mut self) -> Value {
        self.look_up_in_scopes(sym!("__class__"))
    }
}
