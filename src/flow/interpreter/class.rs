//! Classes: the repository's own, and the classes and modules of libraries.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::arguments::Arguments;
use super::control::Jump;
use super::heap::{CellKey, ObjectRef};
use super::modules::RuntimeModule;
use super::value::{Atom, GenericKind, Value};
use super::{EvalResult, Interpreter};
use crate::flow::ir::{self, Binding, ClassKind, ImplBlock, Item, Span};
use crate::flow::sym::{Sym, sym};

pub struct RuntimeClass {
    /// For a library class, the full dotted path.
    pub name: Sym,
    short_name: &'static str,
    is_type: bool,
    pub definition: Option<ClassDefinition>,
    /// The class is defined by a model or by the repository.
    pub is_known: bool,
    /// The method resolution order: all ancestors, nearest first.
    mro: RefCell<Rc<[Rc<RuntimeClass>]>>,
    known: RefCell<KnownMembers>,
}

/// What has been looked up in a class, for as long as no class gains a member or a base.
#[derive(Default)]
struct KnownMembers {
    generation: usize,
    /// The position among the ancestors of the first that has had each name.
    owners: FxHashMap<Sym, Option<usize>>,
}

pub struct ClassDefinition {
    pub ir: Arc<ir::Class>,
    pub module: Rc<RuntimeModule>,
    /// The scope in which the methods and the field types are evaluated.
    pub scope: ObjectRef,
    pub members: ObjectRef,
    pub options: ObjectRef,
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
    pub owner: Rc<RuntimeClass>,
    pub index: usize,
    pub at: Span,
}

#[derive(Default)]
pub struct Classes {
    /// The repository's classes, in order of definition.
    pub all: Vec<Rc<RuntimeClass>>,
    pub pending_impls: Vec<(Arc<ImplBlock>, ObjectRef, Rc<RuntimeModule>)>,
    /// Methods that the repository adds to types that it does not define.
    pub extension_methods: FxHashMap<Sym, Value>,
    fields: FxHashMap<usize, Rc<[Field]>>,
    /// The members that a library gives each class, such as the columns of a model.
    model_members: FxHashMap<usize, Option<ObjectRef>>,
    subclasses: FxHashMap<usize, Rc<[Rc<RuntimeClass>]>>,
    generation: usize,
}

impl RuntimeClass {
    pub fn of_library(name: Sym, bases: Vec<Rc<RuntimeClass>>, is_known: bool) -> Rc<Self> {
        let last_name = name.text().rsplit('.').next().unwrap_or_default();
        let class = Self {
            name,
            short_name: last_name,
            is_type: last_name.starts_with(char::is_uppercase),
            definition: None,
            is_known,
            mro: RefCell::default(),
            known: RefCell::default(),
        };
        class.inherit(&bases);
        Rc::new(class)
    }

    /// A class that several bases share comes after all of them.
    pub fn inherit(&self, bases: &[Rc<RuntimeClass>]) {
        let mut order = self.mro.borrow().to_vec();
        for class in bases.iter().flat_map(|base| base.ancestors().collect::<Vec<_>>()) {
            order.retain(|known| !Rc::ptr_eq(known, &class));
            if !std::ptr::eq(&*class, self) && order.len() < 200 {
                order.push(class);
            }
        }
        self.mro.replace(order.into());
    }

    /// The class itself, and then its ancestors in method resolution order.
    pub fn ancestors(self: &Rc<Self>) -> impl Iterator<Item = Rc<Self>> + use<> {
        let own = self.clone();
        let order = self.mro.borrow().clone();
        std::iter::once(own).chain((0..order.len()).map(move |index| order[index].clone()))
    }

    pub fn is_subclass_of(self: &Rc<Self>, other: &Rc<Self>) -> bool {
        Rc::ptr_eq(self, other) || self.mro.borrow().iter().any(|base| Rc::ptr_eq(base, other))
    }

    pub fn id(self: &Rc<Self>) -> usize {
        Rc::as_ptr(self) as usize
    }

    pub fn short_name(&self) -> &'static str {
        self.short_name
    }

    /// Whether this is a class, as opposed to a library module.
    pub fn is_type(&self) -> bool {
        self.is_type
    }

    pub fn kind(&self) -> Option<ClassKind> {
        self.definition.as_ref().map(|defined| defined.ir.kind)
    }

    /// The nearest ancestor that has neither a definition nor a model.
    pub fn unknown_base(&self) -> Option<Sym> {
        self.mro.borrow().iter().find(|base| !base.is_known).map(|base| base.name)
    }
}

impl Classes {
    /// Must be called when a class that is already defined gains a member or a base.
    pub fn forget_owners(&mut self) {
        self.generation += 1;
    }

    /// Drops the results that were cached before all classes were defined.
    pub fn clear_caches(&mut self) {
        self.model_members.clear();
        self.subclasses.clear();
    }
}

impl Interpreter {
    pub fn define_class(&mut self, ir: &Arc<ir::Class>) -> EvalResult {
        let enclosing = self.enclosing_class();
        let outer = self.scope_for_closures();
        let scope = self.new_scope(&outer);
        let options = self.new_object(self.libraries.dict.clone());
        let members = self.heap.allocate(self.libraries.record.clone(), ir.at, Some(scope.clone()));
        for &name in &ir.generics {
            scope.put(CellKey::Name(name), Atom::TypeParameter(name).into());
        }
        let mut bases = if ir.kind == ClassKind::Variant { vec![enclosing] } else { Vec::new() };
        for item in &ir.bases {
            match item {
                Item::Positional(base) => bases.push(self.eval(base)?),
                _ => self.add_option(&options, item)?,
            }
        }
        let parents: Vec<_> = bases.iter().flat_map(|base| self.base_classes(base)).collect();
        let module = self.module.clone();
        let bindings = RefCell::new(ir.bindings.clone());
        let defined = ClassDefinition {
            ir: ir.clone(),
            module,
            scope: scope.clone(),
            members: members.clone(),
            options,
            bases,
            bindings,
        };
        let class = Rc::new(RuntimeClass {
            name: ir.name,
            short_name: ir.name.text(),
            is_type: true,
            definition: Some(defined),
            is_known: true,
            mro: RefCell::default(),
            known: RefCell::default(),
        });
        class.inherit(&parents);
        scope.put(CellKey::Name(sym!("__class__")), class.clone().into());
        if let Some(name) = self.frontend.own_type_name().filter(|_| ir.kind != ClassKind::Variant)
        {
            scope.put(CellKey::Name(name), class.clone().into());
        }
        self.heap.clear_on_drop(&scope);
        self.heap.clear_on_drop(&members);
        if self.heap.is_global {
            self.classes.all.push(class.clone());
        }
        self.eval_class_body(&members, &self.module.clone(), &ir.body);
        // Its own body may have looked into it.
        class.known.take();
        self.frontend.finish_class(self, &class);
        self.set_location(ir.at);
        self.find_role(&class);
        self.decorate(class.into(), &ir.decorators)
    }

    /// Lets the types of a class's fields name the classes inside it.
    pub fn expose_inner_classes(&mut self, class: &RuntimeClass) {
        let Some(defined) = &class.definition else { return };
        for (key, value) in defined.members.cells() {
            if matches!(&value, Value::One(Atom::Class(inner)) if key == CellKey::Name(inner.name))
                && key != CellKey::Name(sym!("Meta"))
            {
                defined.scope.put(key, value);
            }
        }
    }

    /// An unknown base may give a class any member.
    fn base_classes(&mut self, base: &Value) -> Vec<Rc<RuntimeClass>> {
        let mut classes = self.classes_of(base);
        if classes.pop_if(|class| &*class.name == "builtins.object").is_some() {
            return classes;
        }
        if classes.is_empty() && self.frontend.has_inheritance() {
            classes.push(match base {
                Value::One(Atom::Generic(_)) => self.libraries.builtins.clone(),
                Value::One(Atom::Unknown(Some(origin))) => {
                    self.library_class(&format!("{origin}.Base"))
                }
                _ => self.library_class("unknown.Base"),
            });
            classes.retain(|class| !class.is_known);
        }
        classes
    }

    /// Adds a class or field option. Repeated attributes of one name are merged.
    pub fn add_option(&mut self, options: &ObjectRef, item: &Item) -> Result<(), super::Diverged> {
        let Item::Named(name, value) = item else { return Ok(()) };
        let value = self.eval(value)?;
        match options.get(*name).objects().next() {
            Some(earlier) => self.merge_into(earlier, &value),
            None => options.put(CellKey::Name(*name), value),
        }
        Ok(())
    }

    pub fn eval_class_body(
        &mut self,
        members: &ObjectRef,
        module: &Rc<RuntimeModule>,
        body: &[ir::Expr],
    ) {
        self.with_scope(members, module, |it| {
            for statement in body {
                _ = it.with_jump_target(Jump::Return, |it| it.eval(statement));
            }
        });
    }

    /// A method does not see the other members of its class by their bare names.
    pub fn scope_for_closures(&self) -> ObjectRef {
        let is_class_body = Rc::ptr_eq(&self.scope.class, &self.libraries.record);
        self.scope
            .parent_scope
            .clone()
            .filter(|_| is_class_body)
            .unwrap_or_else(|| self.scope.clone())
    }

    /// The classes that a type may be, without their type arguments.
    pub fn classes_of(&self, declared: &Value) -> Vec<Rc<RuntimeClass>> {
        let mut all = Vec::new();
        for atom in declared.atoms() {
            match atom {
                Atom::Class(class) => all.push(class.clone()),
                Atom::Generic(applied) => match &applied.kind {
                    GenericKind::Other(head) => all.extend(self.classes_of(head)),
                    GenericKind::Annotated => all.extend(
                        applied.arguments.iter().take(1).flat_map(|inner| self.classes_of(inner)),
                    ),
                    GenericKind::List => all.push(self.libraries.list.clone()),
                    GenericKind::Map => all.push(self.libraries.dict.clone()),
                    GenericKind::Tuple => all.push(self.libraries.tuple.clone()),
                },
                _ => {}
            }
        }
        all
    }

    pub fn find_member(&mut self, class: &Rc<RuntimeClass>, name: Sym) -> Option<Member> {
        if class.definition.is_some() {
            let owner = self.first_owner(class, name)?;
            let first =
                owner.checked_sub(1).map_or(class.clone(), |at| class.mro.borrow()[at].clone());
            let member = self.own_member(&first, name);
            return member.or_else(|| self.find_member_in(class.ancestors().skip(owner + 1), name));
        } else if let Some(known) = self.libraries.inherited_members.get(&(class.name, name)) {
            return known.clone();
        }
        let member = self.find_member_in(class.ancestors(), name);
        self.libraries.inherited_members.insert((class.name, name), member.clone());
        member
    }

    fn first_owner(&mut self, class: &Rc<RuntimeClass>, name: Sym) -> Option<usize> {
        let mut known = class.known.borrow_mut();
        if known.generation != self.classes.generation {
            *known = KnownMembers { generation: self.classes.generation, ..Default::default() };
        }
        *known.owners.entry(name).or_insert_with(|| {
            class.ancestors().position(|owner| match &owner.definition {
                Some(defined) => defined.members.inspect().has_key(CellKey::Name(name)),
                None => self.library_member(&owner, name).is_some(),
            })
        })
    }

    pub fn find_member_in(
        &mut self,
        mut classes: impl Iterator<Item = Rc<RuntimeClass>>,
        name: Sym,
    ) -> Option<Member> {
        classes.find_map(|class| self.own_member(&class, name))
    }

    fn own_member(&mut self, class: &RuntimeClass, name: Sym) -> Option<Member> {
        let Some(defined) = &class.definition else { return self.library_member(class, name) };
        let value = Some(defined.members.get(name)).filter(|value| !value.is_nothing())?;
        let binding =
            defined.bindings.borrow().iter().find(|(own, _)| *own == name).map(|found| found.1);
        Some(Member { value: self.force(value), binding: binding.unwrap_or(Binding::Instance) })
    }

    pub fn model_members(&mut self, class: &Rc<RuntimeClass>) -> Option<ObjectRef> {
        if !class.is_type() {
            return None;
        }
        if let Some(known) = self.classes.model_members.get(&class.id()) {
            return known.clone();
        }
        self.classes.model_members.insert(class.id(), None);
        self.keep_alive(class.clone().into());
        let hook = self.find_member(class, sym!("__members__"))?;
        let made = self.in_global_heap(|it| {
            it.call_with_receiver(&hook.value, Some(class.clone().into()), Arguments::default())
        });
        let members = made.objects().next().cloned();
        self.classes.model_members.insert(class.id(), members.clone());
        members
    }

    /// The declared fields of a class, inherited ones first.
    pub fn fields(&mut self, class: &Rc<RuntimeClass>) -> Rc<[Field]> {
        let gather = || {
            let mut all = Vec::<Field>::new();
            for owner in class.ancestors().collect::<Vec<_>>().into_iter().rev() {
                for (index, field) in
                    owner.definition.iter().flat_map(|defined| &defined.ir.fields).enumerate()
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
    pub fn subclasses(&mut self, class: &Rc<RuntimeClass>) -> Rc<[Rc<RuntimeClass>]> {
        let all = &self.classes.all;
        let gather = || {
            all.iter()
                .filter(|other| other.is_subclass_of(class) && !Rc::ptr_eq(other, class))
                .cloned()
                .collect()
        };
        self.classes.subclasses.entry(class.id()).or_insert_with(gather).clone()
    }

    pub fn new_object(&mut self, class: Rc<RuntimeClass>) -> ObjectRef {
        self.heap.allocate(class, self.at, None)
    }

    pub fn instantiate(&mut self, class: &Rc<RuntimeClass>, arguments: Arguments) -> Value {
        if !class.is_known {
            return self.call_by_role(class, &arguments);
        } else if let Some(maker) = self.find_member(class, sym!("__make__")) {
            return self.call_with_receiver(&maker.value, Some(class.clone().into()), arguments);
        }
        let object = self.new_object(class.clone());
        match self.find_member(class, sym!("__init__")) {
            Some(init) => {
                _ = self.call_with_receiver(&init.value, Some(object.clone().into()), arguments)
            }
            // A module that happens to have the name of the function that was meant.
            None if !class.is_type() && !class.name.starts_with("builtins.") => {
                return self.unknown_call(Some(class.name), &Value::Nothing, &arguments);
            }
            None => self.default_init(&object, arguments),
        }
        object.into()
    }

    /// The default constructor, which stores each argument as a member.
    pub fn default_init(&mut self, object: &ObjectRef, mut arguments: Arguments) {
        let fields = self.fields(&object.class);
        if !fields.is_empty() {
            self.spread_row(&mut arguments, fields.len());
        }
        for (index, value) in arguments.positional.into_iter().enumerate() {
            match fields.get(index) {
                Some(field) => {
                    let value = self.coerce_to_field(object, field.name, value);
                    self.heap.set(object, CellKey::Name(field.name), value)
                }
                None => self.heap.set(object, CellKey::Index(index as u32), value),
            }
        }
        for (name, value) in arguments.named {
            self.heap.set(object, CellKey::Name(name), value);
        }
        let spread = self.one_of_spread(&arguments.extra_positional);
        self.heap.weak_update(object, CellKey::Any, &spread);
        self.heap.weak_update(object, CellKey::Base, &arguments.extra_named);
    }

    pub fn class_of(&self, atom: &Atom) -> Rc<RuntimeClass> {
        match atom {
            Atom::Object(object) => object.class.clone(),
            Atom::Str(..) | Atom::Concat(_) => self.libraries.str.clone(),
            Atom::Unknown(_) => self.libraries.unknown.clone(),
            _ => self.libraries.any.clone(),
        }
    }

    /// `None` if unknown. `class` may be a tuple of classes.
    pub fn is_instance(&self, atom: &Atom, class: &Value) -> Option<bool> {
        if let Value::One(Atom::Class(only)) = class {
            return self.is_instance_of_any(atom, std::slice::from_ref(only), true);
        }
        let listed: Value =
            class.objects().flat_map(ObjectRef::cells).map(|(_, one)| one).collect();
        let classes = self.classes_of(&class.clone().union(listed.clone()));
        let is_all_known = !class.has_unknown() && !listed.has_unknown() && !classes.is_empty();
        self.is_instance_of_any(atom, &classes, is_all_known)
    }

    fn is_instance_of_any(
        &self,
        atom: &Atom,
        classes: &[Rc<RuntimeClass>],
        is_all_known: bool,
    ) -> Option<bool> {
        let is_own = |class: &Rc<RuntimeClass>| class.definition.is_some();
        match atom {
            Atom::Object(_) | Atom::Str(..) | Atom::Concat(_) => {
                let own = self.class_of(atom);
                if classes.iter().any(|class| own.is_subclass_of(class)) {
                    return Some(true);
                }
                // A symbolic instance of a declared type may really be of a subclass.
                let is_blank = matches!(atom, Atom::Object(object) if object.cell(CellKey::Base).has_unknown());
                let is_enum = own.kind() == Some(ClassKind::Plain)
                    && classes.iter().all(|class| class.kind() == Some(ClassKind::Variant));
                let is_blank = is_blank || is_enum;
                let is_clear = |class: &Rc<RuntimeClass>| {
                    (class.is_known || self.is_in_model())
                        && !(is_blank && class.is_subclass_of(&own))
                        && (is_own(class) || own.unknown_base().is_none() || self.is_in_model())
                };
                (is_all_known && classes.iter().all(is_clear)).then_some(false)
            }
            Atom::Tracked(_) | Atom::Unknown(_) if !self.is_in_model() => None,
            Atom::Bool(_) | Atom::Int(_) | Atom::Float(_) if !self.is_in_model() => {
                classes.iter().all(is_own).then_some(false)
            }
            _ => Some(false),
        }
    }
}
