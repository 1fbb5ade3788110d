//! The names of libraries, looked up in their models.
//!
//! Models leave out the modules between a package and its names, which libraries re-export in
//! many ways: `django.db.models.Model` is `django.models.Model`.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Machine;
use super::arguments::Arguments;
use super::class::{Class, Member};
use super::primitives;
use super::value::{Atom, Closure, Value};
use crate::flow::ir::Binding;
use crate::flow::models::{Models, Row};
use crate::flow::sym::Sym;

pub struct Libraries {
    by_name: FxHashMap<Sym, Rc<Class>>,
    /// The modelled members of each class, without inherited ones.
    members: FxHashMap<(Sym, Sym), Option<Member>>,
    /// Cached lookups of `class.name`, through the bases and the parent modules.
    reached: FxHashMap<(Sym, Sym), Option<Member>>,
    /// The primitives, and the other bare names that models have used so far.
    bare: FxHashMap<Sym, Value>,
    /// Cached lookups of a member in a class and its bases.
    pub inherited: FxHashMap<(Sym, Sym), Option<Member>>,
    pub builtins: Rc<Class>,
    pub scope: Rc<Class>,
    pub any: Rc<Class>,
    pub str: Rc<Class>,
    pub list: Rc<Class>,
    pub tuple: Rc<Class>,
    pub dict: Rc<Class>,
    pub record: Rc<Class>,
    pub unknown: Rc<Class>,
}

impl Libraries {
    pub fn new(models: &mut Models) -> Self {
        let mut by_name = FxHashMap::default();
        let mut class = |name: &str| named(&mut by_name, models, name, 0);
        Self {
            builtins: class("builtins"),
            scope: class("builtins.scope"),
            any: class("builtins.anything"),
            str: class("builtins.str"),
            list: class("builtins.list"),
            tuple: class("builtins.tuple"),
            dict: class("builtins.dict"),
            record: class("builtins.record"),
            unknown: class("builtins.unknown"),
            by_name,
            members: FxHashMap::default(),
            reached: FxHashMap::default(),
            inherited: FxHashMap::default(),
            bare: primitives::all()
                .map(|one| (Sym::new(one.0), Atom::Primitive(one).into()))
                .collect(),
        }
    }

    pub fn primitive(&self, name: Sym) -> Option<Value> {
        self.bare
            .get(&name)
            .filter(|value| matches!(value, Value::One(Atom::Primitive(_))))
            .cloned()
    }
}

fn named(
    all: &mut FxHashMap<Sym, Rc<Class>>,
    models: &mut Models,
    written: &str,
    depth: usize,
) -> Rc<Class> {
    if let Some(class) = all.get(&Sym::new(written)) {
        return class.clone();
    }
    let name = Sym::new(&models.usual(written.into()));
    let class = all.get(&name).cloned().unwrap_or_else(|| {
        let bases = models.bases(&name).into_iter().filter(|_| depth < 16);
        let bases = bases.map(|base| named(all, models, &base, depth + 1)).collect();
        Class::of_library(name, bases, models.knows(&name))
    });
    all.extend([(name, class.clone()), (Sym::new(written), class.clone())]);
    class
}

impl Machine {
    pub(super) fn library(&mut self, name: &str) -> Rc<Class> {
        named(&mut self.libraries.by_name, &mut self.models, name, 0)
    }

    /// Resolves a free name in a model: a primitive, a builtin or a library.
    pub(super) fn in_models(&mut self, name: Sym) -> Value {
        if let Some(known) = self.libraries.bare.get(&name) {
            return known.clone();
        }
        let value = self.outside(name);
        if matches!(value, Value::One(Atom::Class(_))) {
            self.libraries.bare.insert(name, value.clone());
        }
        value
    }

    pub(super) fn model(&self, row: &Row, name: Sym, called: Sym) -> Value {
        let Some(function) = row.function(name) else { return Value::UNKNOWN };
        let module = self.modules.of_models.clone();
        let scope = module.scope.clone();
        let wraps = RefCell::default();
        Atom::Function(Rc::new(Closure { function, scope, module, wraps, called: Some(called) }))
            .into()
    }

    pub(super) fn library_member(&mut self, class: &Class, name: Sym) -> Option<Member> {
        if !class.is_known {
            return None;
        } else if let Some(known) = self.libraries.members.get(&(class.name, name)) {
            return known.clone();
        }
        let path = self.models.usual(format!("{}.{name}", class.name));
        let member = if let Some(row) = self.models.row(&path) {
            let binding = if row.is_value { Binding::Property } else { Binding::Instance };
            Some(Member { value: self.model(&row, Sym::new(&path), name), binding })
        } else if let Some(value) = self.libraries.primitive(Sym::new(&path)) {
            Some(Member { value, binding: Binding::Instance })
        } else {
            self.models
                .knows(&path)
                .then(|| Member { value: self.library(&path).into(), binding: Binding::Static })
        };
        self.libraries.members.insert((class.name, name), member.clone());
        member
    }

    /// The modelled member of a library module or class, or `Value::Nothing` if it has no model.
    pub(super) fn known_member(&mut self, class: &Rc<Class>, name: Sym) -> Value {
        let member = match self.libraries.reached.get(&(class.name, name)) {
            Some(known) => known.clone(),
            None => {
                let member = self.find(class, name).or_else(|| self.in_modules_above(class, name));
                self.libraries.reached.insert((class.name, name), member.clone());
                member
            }
        };
        match member {
            Some(Member { value, binding: Binding::Property }) => {
                self.call_on(&value, Some(class.clone().into()), Arguments::default())
            }
            Some(Member { value: value @ Value::One(Atom::Function(_)), .. })
                if class.is_type() =>
            {
                Atom::Bound(Rc::new((value, class.clone().into()))).into()
            }
            member => member.map(|member| member.value).unwrap_or_default(),
        }
    }

    fn in_modules_above(&mut self, class: &Class, name: Sym) -> Option<Member> {
        if class.is_known || class.is_type() {
            return None;
        }
        let above = class.name.text().rmatch_indices('.').map(|(at, _)| &class.name.text()[..at]);
        above.into_iter().find_map(|path| {
            let outer = self.library(path);
            (!outer.is_type()).then(|| self.find(&outer, name))?
        })
    }

    /// Like `modelled_member`, but falls back to the wildcard model, and then to an unmodelled
    /// dotted path.
    pub(super) fn longer_name(&mut self, class: &Rc<Class>, name: Sym) -> Value {
        match self.known_member(class, name) {
            Value::Nothing
                if !class.is_type()
                    && !name.is_hidden()
                    && let Some(any) = self.any_method(class, name) =>
            {
                any
            }
            Value::Nothing if class.name.len() > 200 => Value::UNKNOWN,
            Value::Nothing => self.library(&format!("{}.{name}", class.name)).into(),
            known => known,
        }
    }
}
