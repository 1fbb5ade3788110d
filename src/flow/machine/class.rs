//! Classes: the repository's own, and the classes and modules of libraries.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::arguments::Arguments;
use super::control::Way;
use super::heap::{Key, Obj};
use super::modules::Module;
use super::value::{Atom, Form, Value};
use super::{Eval, Machine};
use crate::flow::ir::{self, At, Binding, Extension, Item, Sort};
use crate::flow::sym::{Sym, sym};

pub struct Class {
    /// For a library class, the full dotted path.
    pub name: Sym,
    last_name: &'static str,
    pub defined: Option<Defined>,
    /// The class is defined by a model or by the repository.
    pub is_known: bool,
    /// The method resolution order: all ancestors, nearest first.
    order: RefCell<Rc<[Rc<Class>]>>,
}

pub struct Defined {
    pub ir: Arc<ir::Class>,
    pub module: Rc<Module>,
    /// The scope in which the methods and the field types are evaluated.
    pub scope: Obj,
    pub members: Obj,
    pub options: Obj,
    /// The bases as written, with their type arguments.
    pub bases: Vec<Value>,
    pub bindings: RefCell<Vec<(Sym, Binding)>>,
}

#[derive(Clone)]
pub struct Member {
    pub value: Value,
    pub binding: Binding,
}

pub struct Field {
    pub name: Sym,
    pub owner: Rc<Class>,
    pub index: usize,
    pub at: At,
}

#[derive(Default)]
pub struct Classes {
    /// The repository's classes, in order of definition.
    pub all: Vec<Rc<Class>>,
    pub unextended: Vec<(Arc<Extension>, Obj, Rc<Module>)>,
    /// Methods that the repository adds to types that it does not define.
    pub loose: FxHashMap<Sym, Value>,
    fields: FxHashMap<usize, Rc<[Field]>>,
    /// The members that a library gives each class, such as the columns of a model.
    provided: FxHashMap<usize, Option<Obj>>,
    heirs: FxHashMap<usize, Rc<[Rc<Class>]>>,
}

impl Class {
    pub fn of_library(name: Sym, bases: Vec<Rc<Class>>, is_known: bool) -> Rc<Self> {
        let last_name = name.text().rsplit('.').next().unwrap_or_default();
        let class = Self { name, last_name, defined: None, is_known, order: RefCell::default() };
        class.inherit(&bases);
        Rc::new(class)
    }

    /// A class that several bases share comes after all of them.
    pub fn inherit(&self, bases: &[Rc<Class>]) {
        let mut order = self.order.borrow().to_vec();
        for class in bases.iter().flat_map(|base| base.lineage().collect::<Vec<_>>()) {
            order.retain(|known| !Rc::ptr_eq(known, &class));
            if !std::ptr::eq(&*class, self) && order.len() < 200 {
                order.push(class);
            }
        }
        self.order.replace(order.into());
    }

    /// The class itself, and then its ancestors in method resolution order.
    pub fn lineage(self: &Rc<Self>) -> impl Iterator<Item = Rc<Self>> + use<> {
        let own = self.clone();
        let order = self.order.borrow().clone();
        std::iter::once(own).chain((0..order.len()).map(move |index| order[index].clone()))
    }

    pub fn is(self: &Rc<Self>, other: &Rc<Self>) -> bool {
        Rc::ptr_eq(self, other) || self.order.borrow().iter().any(|base| Rc::ptr_eq(base, other))
    }

    pub fn id(self: &Rc<Self>) -> usize {
        Rc::as_ptr(self) as usize
    }

    pub fn last_name(&self) -> &'static str {
        self.last_name
    }

    /// Whether this is a class, as opposed to a library module.
    pub fn is_type(&self) -> bool {
        self.defined.is_some() || self.last_name().starts_with(char::is_uppercase)
    }

    pub fn sort(&self) -> Option<Sort> {
        self.defined.as_ref().map(|defined| defined.ir.sort)
    }

    /// The nearest ancestor that has neither a definition nor a model.
    pub fn unknown_base(&self) -> Option<Sym> {
        self.order.borrow().iter().find(|base| !base.is_known).map(|base| base.name)
    }
}

impl Classes {
    /// Drops the results that were cached before all classes were defined.
    pub fn forget_guesses(&mut self) {
        self.provided.clear();
        self.heirs.clear();
    }
}

impl Machine {
    pub(super) fn define_class(&mut self, ir: &Arc<ir::Class>) -> Eval {
        let enclosing = self.own_class();
        let outer = self.scope_for_closures();
        let scope = self.new_scope(&outer);
        let options = self.new_object(self.libraries.dict.clone());
        let members = self.heap.make(self.libraries.record.clone(), ir.at, Some(scope.clone()));
        for &name in &ir.generics {
            scope.put(Key::Name(name), Atom::TypeParameter(name).into());
        }
        let mut bases = if ir.sort == Sort::Variant { vec![enclosing] } else { Vec::new() };
        for item in &ir.bases {
            match item {
                Item::Plain(base) => bases.push(self.eval(base)?),
                _ => self.add_option(&options, item)?,
            }
        }
        let parents: Vec<_> = bases.iter().flat_map(|base| self.base_classes(base)).collect();
        let module = self.module.clone();
        let bindings = RefCell::new(ir.bindings.clone());
        let defined = Defined {
            ir: ir.clone(),
            module,
            scope: scope.clone(),
            members: members.clone(),
            options,
            bases,
            bindings,
        };
        let class = Rc::new(Class {
            name: ir.name,
            last_name: ir.name.text(),
            defined: Some(defined),
            is_known: true,
            order: RefCell::default(),
        });
        class.inherit(&parents);
        scope.put(Key::Name(sym!("__class__")), class.clone().into());
        if self.rules.has_traits && ir.sort != Sort::Variant {
            scope.put(Key::Name(sym!("Self")), class.clone().into());
        }
        self.heap.empty_at_end(&scope);
        self.heap.empty_at_end(&members);
        if self.heap.is_lasting {
            self.classes.all.push(class.clone());
        }
        self.run_members(&members, &self.module.clone(), &ir.body);
        // A field's type may name a class inside this one.
        for (key, value) in members.cells() {
            if !self.rules.has_traits
                && matches!(&value, Value::One(Atom::Class(inner)) if key == Key::Name(inner.name))
                && key != Key::Name(sym!("Meta"))
            {
                scope.put(key, value);
            }
        }
        self.cite(ir.at);
        self.decorate(class.into(), &ir.decorators)
    }

    /// An unknown base may give a class any member.
    fn base_classes(&mut self, base: &Value) -> Vec<Rc<Class>> {
        let mut classes = self.classes_of(base);
        if classes.pop_if(|class| &*class.name == "builtins.object").is_some() {
            return classes;
        }
        if classes.is_empty() && !self.rules.has_traits {
            classes.push(match base {
                Value::One(Atom::Applied(_)) => self.libraries.builtins.clone(),
                Value::One(Atom::Unknown(Some(origin))) => self.library(&format!("{origin}.Base")),
                _ => self.library("unknown.Base"),
            });
            classes.retain(|class| !class.is_known);
        }
        classes
    }

    /// Adds a class or field option. Repeated attributes of one name are merged.
    pub(super) fn add_option(&mut self, options: &Obj, item: &Item) -> Result<(), super::Stop> {
        let Item::Named(name, value) = item else { return Ok(()) };
        let value = self.eval(value)?;
        match options.get(*name).objects().next() {
            Some(earlier) => self.merge_into(earlier, &value),
            None => _ = options.put(Key::Name(*name), value),
        }
        Ok(())
    }

    pub(super) fn run_members(&mut self, members: &Obj, module: &Rc<Module>, body: &[ir::Expr]) {
        self.within(members, module, |it| {
            for statement in body {
                _ = it.until(Way::Return, |it| it.eval(statement));
            }
        });
    }

    /// A method does not see the other members of its class by their bare names.
    pub(super) fn scope_for_closures(&self) -> Obj {
        let is_class_body = Rc::ptr_eq(&self.scope.class, &self.libraries.record);
        self.scope.outer.clone().filter(|_| is_class_body).unwrap_or_else(|| self.scope.clone())
    }

    /// The classes that a type may be, without their type arguments.
    pub(super) fn classes_of(&self, declared: &Value) -> Vec<Rc<Class>> {
        let of = |atom: &Atom| match atom {
            Atom::Class(class) => vec![class.clone()],
            Atom::Applied(applied) => match &applied.form {
                Form::Of(head) => self.classes_of(head),
                Form::Noted => applied
                    .arguments
                    .first()
                    .map(|inner| self.classes_of(inner))
                    .unwrap_or_default(),
                Form::List => vec![self.libraries.list.clone()],
                Form::Map => vec![self.libraries.dict.clone()],
                Form::Tuple => vec![self.libraries.tuple.clone()],
            },
            _ => Vec::new(),
        };
        declared.atoms().iter().flat_map(of).collect()
    }

    pub(super) fn find(&mut self, class: &Rc<Class>, name: Sym) -> Option<Member> {
        if class.defined.is_some() {
            return self.find_in(class.lineage(), name);
        } else if let Some(known) = self.libraries.inherited.get(&(class.name, name)) {
            return known.clone();
        }
        let member = self.find_in(class.lineage(), name);
        self.libraries.inherited.insert((class.name, name), member.clone());
        member
    }

    pub(super) fn find_in(
        &mut self,
        mut classes: impl Iterator<Item = Rc<Class>>,
        name: Sym,
    ) -> Option<Member> {
        classes.find_map(|class| {
            let Some(defined) = &class.defined else { return self.library_member(&class, name) };
            let value = Some(defined.members.get(name)).filter(|value| !value.is_nothing())?;
            let binding =
                defined.bindings.borrow().iter().find(|(own, _)| *own == name).map(|found| found.1);
            Some(Member { value: self.force(value), binding: binding.unwrap_or(Binding::Instance) })
        })
    }

    pub(super) fn provided(&mut self, class: &Rc<Class>) -> Option<Obj> {
        if !class.is_type() {
            return None;
        }
        if let Some(known) = self.classes.provided.get(&class.id()) {
            return known.clone();
        }
        self.classes.provided.insert(class.id(), None);
        self.hold(class.clone().into());
        let hook = self.find(class, sym!("__members__"))?;
        let made = self.lastingly(|it| {
            it.call_on(&hook.value, Some(class.clone().into()), Arguments::default())
        });
        let members = made.objects().next().cloned();
        self.classes.provided.insert(class.id(), members.clone());
        members
    }

    /// The declared fields of a class, inherited ones first.
    pub(super) fn fields(&mut self, class: &Rc<Class>) -> Rc<[Field]> {
        let gather = || {
            let mut all = Vec::<Field>::new();
            for owner in class.lineage().collect::<Vec<_>>().into_iter().rev() {
                for (index, field) in
                    owner.defined.iter().flat_map(|defined| &defined.ir.fields).enumerate()
                {
                    let field =
                        Field { name: field.name, owner: owner.clone(), index, at: field.at };
                    match all.iter_mut().find(|known| known.name == field.name) {
                        Some(known) => *known = field,
                        None => all.push(field),
                    }
                }
            }
            all.into()
        };
        self.classes.fields.entry(class.id()).or_insert_with(gather).clone()
    }

    /// The repository's classes that inherit from `class`.
    pub(super) fn heirs(&mut self, class: &Rc<Class>) -> Rc<[Rc<Class>]> {
        let all = &self.classes.all;
        let gather = || {
            all.iter()
                .filter(|other| other.is(class) && !Rc::ptr_eq(other, class))
                .cloned()
                .collect()
        };
        self.classes.heirs.entry(class.id()).or_insert_with(gather).clone()
    }

    pub(super) fn new_object(&mut self, class: Rc<Class>) -> Obj {
        self.heap.make(class, self.at, None)
    }

    pub(super) fn instantiate(&mut self, class: &Rc<Class>, arguments: Arguments) -> Value {
        if !class.is_known {
            return self.unknown_call(Some(class.name), &Value::Nothing, &arguments);
        } else if let Some(maker) = self.find(class, sym!("__make__")) {
            return self.call_on(&maker.value, Some(class.clone().into()), arguments);
        }
        let object = self.new_object(class.clone());
        match self.find(class, sym!("__init__")) {
            Some(init) => _ = self.call_on(&init.value, Some(object.clone().into()), arguments),
            // A module that happens to have the name of the function that was meant.
            None if !class.is_type() && !class.name.starts_with("builtins.") => {
                return self.unknown_call(Some(class.name), &Value::Nothing, &arguments);
            }
            None => self.keep_arguments(&object, arguments),
        }
        object.into()
    }

    /// The default constructor, which stores each argument as a member.
    pub(super) fn keep_arguments(&mut self, object: &Obj, arguments: Arguments) {
        let fields = self.fields(&object.class);
        for (index, value) in arguments.positional.into_iter().enumerate() {
            match fields.get(index) {
                Some(field) => {
                    let value = self.as_field(object, field.name, value);
                    self.heap.set(object, Key::Name(field.name), value)
                }
                None => self.heap.set(object, Key::Index(index as u32), value),
            }
        }
        for (name, value) in arguments.named {
            self.heap.set(object, Key::Name(name), value);
        }
        self.heap.widen(object, Key::Any, &arguments.more);
        self.heap.widen(object, Key::Base, &arguments.merged);
    }

    pub(super) fn class_of(&self, atom: &Atom) -> Rc<Class> {
        match atom {
            Atom::Object(object) => object.class.clone(),
            Atom::Str(..) | Atom::Text(_) => self.libraries.str.clone(),
            Atom::Unknown(_) => self.libraries.unknown.clone(),
            _ => self.libraries.any.clone(),
        }
    }

    /// `None` if unknown. `class` may be a tuple of classes.
    pub(super) fn is_instance(&mut self, atom: &Atom, class: &Value) -> Option<bool> {
        let listed: Value = class.objects().flat_map(Obj::cells).map(|(_, one)| one).collect();
        let classes = self.classes_of(&class.clone().or(listed.clone()));
        let is_all_known = !class.has_unknown() && !listed.has_unknown() && !classes.is_empty();
        let is_own = |class: &Rc<Class>| class.defined.is_some();
        match atom {
            Atom::Object(_) | Atom::Str(..) | Atom::Text(_) => {
                let own = self.class_of(atom);
                if classes.iter().any(|class| own.is(class)) {
                    return Some(true);
                }
                // A symbolic instance of a declared type may really be of a subclass.
                let is_blank =
                    matches!(atom, Atom::Object(object) if object.cell(Key::Base).has_unknown());
                let is_clear = |class: &Rc<Class>| {
                    (class.is_known || self.is_in_model())
                        && !(is_blank && class.is(&own))
                        && (is_own(class) || own.unknown_base().is_none() || self.is_in_model())
                };
                (is_all_known && classes.iter().all(is_clear)).then_some(false)
            }
            Atom::Trace(_) | Atom::Unknown(_) if !self.is_in_model() => None,
            Atom::Bool(_) | Atom::Int(_) if !self.is_in_model() => {
                classes.iter().all(is_own).then_some(false)
            }
            _ => Some(false),
        }
    }
}
