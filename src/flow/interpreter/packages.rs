//! Resolves classes by qualified name, for languages in which a package is a name and not a folder.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Interpreter;
use super::modules::RuntimeModule;
use super::value::{Atom, Value};
use crate::flow::Program;
use crate::flow::sym::Sym;
use crate::text::path;

/// Separates the importing folder from the package name, in the key of a package's module.
const IMPORTER_SEPARATOR: char = '\0';

#[derive(Clone, Copy)]
enum ClassOrigin {
    File(usize),
    Generated(usize),
}

#[derive(Default)]
pub struct Packages {
    classes: FxHashMap<String, Vec<ClassOrigin>>,
    names: FxHashSet<String>,
    generated: FxHashMap<usize, Value>,
}

impl Packages {
    pub fn of(program: &Program) -> Self {
        let files = program.files.iter().enumerate();
        let written = files.flat_map(|(index, file)| {
            file.module.classes.iter().map(move |name| (name, ClassOrigin::File(index)))
        });
        // The later of two equally near classes wins, so a schema is preferred to code generated
        // from it.
        let records = program
            .generated_classes
            .iter()
            .enumerate()
            .map(|(index, record)| (&record.class, ClassOrigin::Generated(index)));
        let mut packages = Self::default();
        for (name, home) in written.chain(records) {
            packages.names.insert(name.rsplit_once('.').map_or("", |(package, _)| package).into());
            packages.classes.entry(name.clone()).or_default().push(home);
        }
        packages
    }
}

fn dotted_name(path: &[Sym]) -> String {
    path.iter().map(|name| name.text()).collect::<Vec<_>>().join(".")
}

impl Interpreter {
    pub fn generated_class(&mut self, index: usize) -> Value {
        if let Some(known) = self.packages.generated.get(&index) {
            return known.clone();
        }
        let program = self.program.clone();
        let module = self.module_at(&program.generated_classes[index].file);
        let definition = self.frontend.lower_generated_class(&program.generated_classes[index]);
        let class = self
            .in_global_heap(|it| it.with_scope(&module.scope, &module, |it| it.eval(&definition)))
            .unwrap_or_default();
        self.packages.generated.insert(index, class.clone());
        class
    }

    /// The class with this qualified name. If there are several, the one nearest to the importing
    /// file.
    fn class_named(&mut self, full: &str, importer: &str) -> Option<Value> {
        let program = self.program.clone();
        let homes = self.packages.classes.get(full)?;
        let folders = |home: &&ClassOrigin| {
            let path = match **home {
                ClassOrigin::File(file) => &*program.files[file].path,
                ClassOrigin::Generated(record) => &*program.generated_classes[record].file,
            };
            let shared = path.split('/').zip(importer.split('/')).take_while(|(a, b)| a == b);
            shared.take_while(|(folder, _)| *folder != "src").count()
        };
        Some(match *homes.iter().max_by_key(folders)? {
            ClassOrigin::Generated(record) => self.generated_class(record),
            ClassOrigin::File(file) => {
                let module = self.module_at(path::without_extension(&program.files[file].path));
                self.module_member(&module, Sym::new(full.rsplit('.').next()?))
            }
        })
    }

    pub fn import_by_package(&mut self, path: &[Sym]) -> Value {
        let importer = self.module.folder.clone();
        let whole = dotted_name(path);
        let own = (1..=path.len()).rev().find_map(|length| {
            Some((self.class_named(&dotted_name(&path[..length]), &importer)?, length))
        });
        let (start, used) = match (own, path.first()) {
            (Some(own), _) if own.1 == path.len() || !self.packages.names.contains(&whole) => own,
            _ if self.packages.names.contains(&whole) => {
                let folder = path::folder(&importer);
                return Atom::Module(
                    self.module_at(&format!("{folder}/{IMPORTER_SEPARATOR}{whole}")),
                )
                .into();
            }
            (_, Some(first)) => (self.library_class(first).into(), 1),
            (_, None) => return Value::UNKNOWN,
        };
        path[used..].iter().fold(start, |outer, &name| self.member(&outer, name).or_unknown())
    }

    pub fn class_in_package(&mut self, package: &RuntimeModule, name: Sym) -> Option<Value> {
        let (importer, package) = package.folder.split_once(IMPORTER_SEPARATOR)?;
        self.class_named(format!("{package}.{name}").trim_start_matches('.'), importer)
    }
}
