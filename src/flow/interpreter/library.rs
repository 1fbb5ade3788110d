//! The names of libraries, looked up in their models.
//!
//! Models leave out the modules between a package and its names, which libraries re-export in
//! many ways: `django.db.models.Model` is `django.models.Model`.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Interpreter;
use super::arguments::Arguments;
use super::class::{Member, RuntimeClass};
use super::primitives;
use super::value::{Atom, Closure, Value};
use crate::flow::ir::Binding;
use crate::flow::models::{LibraryModel, Models};
use crate::flow::sym::Sym;

pub struct Libraries {
    by_name: FxHashMap<Sym, Rc<RuntimeClass>>,
    /// The modelled members of each class, without inherited ones.
    own_members: FxHashMap<(Sym, Sym), Option<Member>>,
    /// Cached lookups of `class.name`, through the bases and the parent modules.
    resolved_members: FxHashMap<(Sym, Sym), Option<Member>>,
    /// The primitives, and the other bare names that models have used so far.
    bare_names: FxHashMap<Sym, Value>,
    /// Cached lookups of a member in a class and its bases.
    pub inherited_members: FxHashMap<(Sym, Sym), Option<Member>>,
    pub builtins: Rc<RuntimeClass>,
    pub scope: Rc<RuntimeClass>,
    pub any: Rc<RuntimeClass>,
    pub str: Rc<RuntimeClass>,
    pub list: Rc<RuntimeClass>,
    pub tuple: Rc<RuntimeClass>,
    pub dict: Rc<RuntimeClass>,
    pub record: Rc<RuntimeClass>,
    pub unknown: Rc<RuntimeClass>,
}

impl Libraries {
    pub fn new(models: &mut Models) -> Self {
        let mut by_name = FxHashMap::default();
        let mut class = |name: &str| intern_class(&mut by_name, models, name, 0);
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
            own_members: FxHashMap::default(),
            resolved_members: FxHashMap::default(),
            inherited_members: FxHashMap::default(),
            bare_names: primitives::all()
                .map(|one| (Sym::new(one.0), Atom::Primitive(one).into()))
                .collect(),
        }
    }

    pub fn primitive(&self, name: Sym) -> Option<Value> {
        self.bare_names
            .get(&name)
            .filter(|value| matches!(value, Value::One(Atom::Primitive(_))))
            .cloned()
    }
}

fn intern_class(
    all: &mut FxHashMap<Sym, Rc<RuntimeClass>>,
    models: &mut Models,
    written: &str,
    depth: usize,
) -> Rc<RuntimeClass> {
    if let Some(class) = all.get(&Sym::new(written)) {
        return class.clone();
    }
    let name = Sym::new(&models.canonical_name(written.into()));
    let class = all.get(&name).cloned().unwrap_or_else(|| {
        let bases = models.bases(&name).into_iter().filter(|_| depth < 16);
        let bases = bases.map(|base| intern_class(all, models, &base, depth + 1)).collect();
        RuntimeClass::of_library(name, bases, models.is_known_prefix(&name))
    });
    all.extend([(name, class.clone()), (Sym::new(written), class.clone())]);
    class
}

impl Interpreter {
    pub fn library_class(&mut self, name: &str) -> Rc<RuntimeClass> {
        intern_class(&mut self.libraries.by_name, &mut self.models, name, 0)
    }

    /// Resolves a free name in a model: a primitive, a builtin or a library.
    pub fn look_up_in_model(&mut self, name: Sym) -> Value {
        if let Some(known) = self.libraries.bare_names.get(&name) {
            return known.clone();
        }
        let value = self.look_up_external(name);
        if matches!(value, Value::One(Atom::Class(_))) {
            self.libraries.bare_names.insert(name, value.clone());
        }
        value
    }

    pub fn model_closure(&self, row: &LibraryModel, name: Sym, called: Sym) -> Value {
        let Some(function) = row.function(name) else { return Value::UNKNOWN };
        let module = self.modules.model_module.clone();
        let scope = module.scope.clone();
        let wraps = RefCell::default();
        Atom::Function(Rc::new(Closure {
            function,
            scope,
            module,
            wraps,
            model_name: Some(called),
        }))
        .into()
    }

    pub fn library_member(&mut self, class: &RuntimeClass, name: Sym) -> Option<Member> {
        if !class.is_known {
            return None;
        } else if let Some(known) = self.libraries.own_members.get(&(class.name, name)) {
            return known.clone();
        }
        let path = self.models.canonical_name(format!("{}.{name}", class.name));
        let member = if let Some(row) = self.models.get(&path) {
            let binding = if row.is_value { Binding::Property } else { Binding::Instance };
            Some(Member { value: self.model_closure(&row, Sym::new(&path), name), binding })
        } else if let Some(value) = self.libraries.primitive(Sym::new(&path)) {
            Some(Member { value, binding: Binding::Instance })
        } else {
            self.models.is_known_prefix(&path).then(|| Member {
                value: self.library_class(&path).into(),
                binding: Binding::Static,
            })
        };
        self.libraries.own_members.insert((class.name, name), member.clone());
        member
    }

    /// The modelled member of a library module or class, or `Value::Nothing` if it has no model.
    pub fn modelled_member(&mut self, class: &Rc<RuntimeClass>, name: Sym) -> Value {
        let member = match self.libraries.resolved_members.get(&(class.name, name)) {
            Some(known) => known.clone(),
            None => {
                let member = self
                    .find_member(class, name)
                    .or_else(|| self.find_in_parent_modules(class, name));
                self.libraries.resolved_members.insert((class.name, name), member.clone());
                member
            }
        };
        match member {
            Some(Member { value, binding: Binding::Property }) => {
                self.call_with_receiver(&value, Some(class.clone().into()), Arguments::default())
            }
            Some(Member { value: value @ Value::One(Atom::Function(_)), .. })
                if class.is_type() =>
            {
                Atom::BoundMethod(Rc::new((value, class.clone().into()))).into()
            }
            member => member.map(|member| member.value).unwrap_or_default(),
        }
    }

    fn find_in_parent_modules(&mut self, class: &RuntimeClass, name: Sym) -> Option<Member> {
        if class.is_known || class.is_type() {
            return None;
        }
        let above = class.name.text().rmatch_indices('.').map(|(at, _)| &class.name.text()[..at]);
        above.into_iter().find_map(|path| {
            let outer = self.library_class(path);
            (!outer.is_type()).then(|| self.find_member(&outer, name))?
        })
    }

    /// Like `modelled_member`, but falls back to the wildcard model, and then to an unmodelled
    /// dotted path.
    pub fn member_or_subpath(&mut self, class: &Rc<RuntimeClass>, name: Sym) -> Value {
        match self.modelled_member(class, name) {
            Value::Nothing
                if !class.is_type()
                    && !name.is_dunder()
                    && let Some(any) = self.wildcard_method(class, name) =>
            {
                any
            }
            Value::Nothing if class.name.len() > 200 => Value::UNKNOWN,
            Value::Nothing => self.library_class(&format!("{}.{name}", class.name)).into(),
            known => known,
        }
    }
}
