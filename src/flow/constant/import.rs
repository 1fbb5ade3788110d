//! Imports. A module of the repository is evaluated when one of its names is first used.

use tree_sitter::Node;

use super::{File, Walker, children, parse};
use crate::flow::constant::Value;

impl<'t> Walker<'t> {
    /// Binds each imported name to its whole dotted path.
    pub fn import(&mut self, node: Node<'t>) {
        let from = node.child_by_field_name("module_name").map(|module| {
            let written = self.source(module);
            let package =
                if written.starts_with('.') { &*self.files[self.file].package } else { "" };
            format!("{package}{written}{}", if written.ends_with('.') { "" } else { "." })
        });
        for item in node.children_by_field_name("name", &mut node.walk()) {
            let name = self.source(item.child_by_field_name("name").unwrap_or(item));
            let alias = item.child_by_field_name("alias").map_or(name, |alias| self.source(alias));
            let path = format!("{}{name}", from.as_deref().unwrap_or_default());
            self.scope().insert(alias.into(), Value::Path(path.into()));
        }
        if children(node).iter().any(|child| child.kind() == "wildcard_import")
            && let Some(from) = from
            && let Some((file, _)) = self.home(&from)
        {
            let File { names, functions, .. } = &self.files[file];
            let names = names.keys().map(|name| &**name).chain(functions.keys().copied());
            let paths: Vec<_> = names
                .map(|name| (name.into(), Value::Path(format!("{from}{name}").into())))
                .collect();
            self.work += paths.len();
            self.scope().extend(paths);
        }
    }

    /// What a dotted path stands for: its value, or the path where it is first defined.
    pub fn follow(&mut self, path: &str) -> Value {
        let known = self.home(path).and_then(|(file, name)| self.files[file].names.get(name));
        match known.cloned() {
            Some(Value::Path(next)) => {
                self.bounded(|walker| Some(walker.follow(&next))).unwrap_or_default()
            }
            Some(Value::Unknown) | None => Value::Path(path.into()),
            Some(value) => value,
        }
    }

    pub fn function(&mut self, path: &str) -> Option<(usize, Node<'t>)> {
        let (file, name) = if path.contains('.') { self.home(path)? } else { (self.file, path) };
        Some((file, *self.files[file].functions.get(name)?))
    }

    /// The file that holds the last name of a path.
    fn home<'p>(&mut self, path: &'p str) -> Option<(usize, &'p str)> {
        let (module, name) = path.rsplit_once('.')?;
        if !self.imported.contains_key(module) {
            self.imported.insert(module.into(), None);
            self.load(module);
        }
        Some((self.imported[module]?, name))
    }

    fn load(&mut self, module: &str) -> Option<()> {
        let (index, store) = (self.files.len(), self.store);
        let package = (self.find)(&format!("{module}.__init__")).map(|text| (text, module));
        let (text, package) = package.or_else(|| {
            Some(((self.find)(module)?, module.rsplit_once('.').map_or("", |(above, _)| above)))
        })?;
        let tree = parse(&text)?;
        let (text, tree) = store.get(index)?.get_or_init(|| (text, tree));
        self.files.push(File { text, package: package.into(), ..File::default() });
        self.imported.insert(module.into(), Some(index));
        let (file, locals) =
            (std::mem::replace(&mut self.file, index), std::mem::take(&mut self.locals));
        let calls = self.calls.len();
        self.block(tree.root_node());
        self.calls.truncate(calls);
        (self.file, self.locals) = (file, locals);
        Some(())
    }
}
