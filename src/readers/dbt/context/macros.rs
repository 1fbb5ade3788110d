//! Which macro a name means, across packages and adapters.

use std::sync::Arc;

use super::Context;
use crate::jinja::Macro;
use crate::readers::dbt::package::Package;
use crate::readers::dbt::stand_ins::StandIns;

/// Adapters, each with the parent adapter whose macros it inherits.
const PARENT_ADAPTERS: [(&str, &str); 4] = [
    ("redshift", "postgres"),
    ("databricks", "spark"),
    ("synapse", "fabric"),
    ("sqlserver", "fabric"),
];

impl<'w> Context<'w> {
    fn package(&self, name: &str) -> Option<&'w Package> {
        self.project().packages.iter().find(|package| *package.name == *name)
    }

    pub fn has_package(&self, name: &str) -> bool {
        StandIns::exist(name) || self.package(name).is_some()
    }

    /// A macro of the node's own package, or else of the root project.
    pub fn project_macro(&self, name: &str) -> Option<Arc<Macro>> {
        let packages = &self.project().packages;
        [self.manifest.nodes[self.node].package, 0]
            .into_iter()
            .find_map(|index| packages[index].macros.get(name).cloned())
    }

    /// Resolves an unqualified name. All packages are searched last, because a package's macros
    /// call each other without a qualifier.
    pub fn find_macro(&self, name: &str) -> Option<Arc<Macro>> {
        let in_any =
            || self.project().packages.iter().find_map(|package| package.macros.get(name).cloned());
        self.project_macro(name).or_else(|| self.package_macro("dbt", name)).or_else(in_any)
    }

    pub fn package_macro(&self, package: &str, name: &str) -> Option<Arc<Macro>> {
        let installed = self.package(package).and_then(|package| package.macros.get(name).cloned());
        let stand_ins = StandIns::for_package(package)
            .filter(|ours| installed.is_none() || ours.is_preferred(name));
        let Some(stand_in) = stand_ins.and_then(|ours| ours.get(name)) else { return installed };
        // The real macro would dispatch, so the project's override beats the stand-in.
        let order = self
            .search_order(package)
            .into_iter()
            .filter(|other| *other == &*self.project().packages[0].name);
        self.find_implementation(name, order).or(Some(stand_in))
    }

    fn search_order<'n>(&self, namespace: &'n str) -> Vec<&'n str>
    where
        'w: 'n,
    {
        let root = &self.project().packages[0];
        let rule = root
            .settings
            .list("dispatch")
            .iter()
            .find(|rule| rule.text("macro_namespace") == Some(namespace));
        match rule {
            Some(rule) => rule
                .list("search_order")
                .iter()
                .filter_map(|name| name.as_text().map(|name| &**name))
                .collect(),
            None => vec![&root.name, namespace],
        }
    }

    /// The adapter, and then the one that it inherits from.
    pub fn adapters(&self) -> impl Iterator<Item = &'w str> + use<'w> {
        let adapter = self.adapter();
        let parent = PARENT_ADAPTERS.iter().find(|(child, _)| *child == adapter);
        [adapter].into_iter().chain(parent.map(|(_, parent)| *parent))
    }

    fn find_implementation<'n>(
        &self,
        name: &str,
        packages: impl IntoIterator<Item = &'n str>,
    ) -> Option<Arc<Macro>> {
        let names: Vec<_> =
            self.adapters().chain(["default"]).map(|prefix| format!("{prefix}__{name}")).collect();
        let mut packages = packages.into_iter().filter_map(|name| self.package(name));
        packages.find_map(|package| {
            names.iter().find_map(|name| package.macros.get(name.as_str()).cloned())
        })
    }

    /// `adapter.dispatch`.
    pub fn dispatch(&self, name: &str, namespace: Option<&str>) -> Option<Arc<Macro>> {
        let packages = &self.project().packages;
        let own = &packages[self.manifest.nodes[self.node].package];
        let everywhere = || [own].into_iter().chain(packages).map(|package| &*package.name);
        let found = namespace
            .and_then(|namespace| self.find_implementation(name, self.search_order(namespace)));
        found
            .or_else(|| self.find_implementation(name, everywhere()))
            .or_else(|| StandIns::for_package(namespace.unwrap_or("dbt"))?.get(name))
    }
}
