//! Which hosts and hooks a run of `setup` is about.

use std::collections::HashSet;

use proto::CONFIG_FILE;
use serde::Serialize;

use crate::part::{Content, Need, Part};
use crate::{GitHook, HOSTS, Host, NAME, Plan, Site, archiver, disk};

/// The subject of the step that writes a project's configuration.
pub const CONFIGURATION: &str = "configuration";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    Install,
    Check,
    Remove,
}

#[derive(Default)]
pub struct Selection {
    pub hosts: Vec<&'static Host>,
    pub git_hooks: Vec<GitHook>,
    pub link_ar: bool,
    /// Add the hosts' gates. In a removal, take those alone.
    pub gate: bool,
}

/// A host, a hook or the link, by name, with all that it needs.
type Subject = (&'static str, Vec<Part>);

impl Selection {
    /// In one order, and each once, however they were typed.
    pub fn of(hosts: &[&Host], git_hooks: &[GitHook], link_ar: bool) -> Self {
        Self {
            hosts: HOSTS.iter().filter(|host| hosts.iter().any(|named| named.name == host.name)).collect(),
            git_hooks: GitHook::ALL.into_iter().filter(|hook| git_hooks.contains(hook)).collect(),
            link_ar,
            gate: false,
        }
    }

    /// For the hosts that are meant by default, if it names none.
    pub fn with_gate(self, site: &Site, purpose: Purpose) -> Self {
        let hosts = if self.hosts.is_empty() { Self::by_default(site, purpose).hosts } else { self.hosts };
        Self { hosts, gate: true, ..self }
    }

    /// Whether anything at this site is setup's work. With no host installed, that is the configuration alone.
    pub fn has_run(site: &Site) -> bool {
        let has_config = site.root().is_some_and(|root| root.join(CONFIG_FILE).is_file());
        !Self::present(site).is_empty() || (has_config && Self::by_default(site, Purpose::Install).is_empty())
    }

    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty() && self.git_hooks.is_empty() && !self.link_ar
    }

    /// What is set up at this site, even in part. The link, and a hook that others share, are no project's.
    pub fn present(site: &Site) -> Self {
        let is_there = |parts: &[Part]| {
            let mut removal = Plan::new(site);
            parts.iter().filter(|part| part.need == Need::Sole).for_each(|part| removal.remove("", part));
            !removal.is_empty()
        };
        let has_hook = |hook: &GitHook| {
            site.project.as_ref().is_some_and(|p| !hook.is_shared(p) && is_there(&[hook.part(p)]))
        };
        Self {
            hosts: HOSTS.iter().filter(|host| is_there(&host.all_parts(site, false))).collect(),
            git_hooks: GitHook::ALL.into_iter().filter(has_hook).collect(),
            link_ar: site.project.is_none() && is_there(&[archiver::part(site)]),
            gate: false,
        }
    }

    /// What is meant when the user names nothing.
    pub fn by_default(site: &Site, purpose: Purpose) -> Self {
        let present = Self::present(site);
        let is_wanted = |host: &&Host| {
            present.hosts.iter().any(|set_up| set_up.name == host.name)
                || (purpose == Purpose::Install && host.is_installed(site))
        };
        Self { hosts: HOSTS.iter().filter(is_wanted).collect(), ..present }
    }

    fn subjects(&self, site: &Site, purpose: Purpose) -> Vec<Subject> {
        let hosts = self.hosts.iter().map(|host| match purpose == Purpose::Remove && self.gate {
            true => (host.name, (host.gate)(site)),
            false => (host.name, host.all_parts(site, self.gate)),
        });
        let hooks = site
            .project
            .iter()
            .flat_map(|project| self.git_hooks.iter().map(|hook| (hook.name(), vec![hook.part(project)])));
        let link = self.link_ar.then(|| (archiver::SHORT_NAME, vec![archiver::part(site)]));
        hosts.chain(hooks).chain(link).collect()
    }

    pub fn plan(&self, site: &Site, purpose: Purpose) -> Plan {
        let configuration = site.project.as_ref().map(|project| {
            Part::new(project.root.join(CONFIG_FILE), Content::Seed(project.proposed_config.clone()))
        });
        let (mut plan, subjects) = (Plan::new(site), self.subjects(site, purpose));
        if purpose != Purpose::Remove {
            plan.add(CONFIGURATION, configuration.as_slice());
            subjects.iter().for_each(|(name, parts)| plan.add(name, parts));
            return plan;
        }
        let mut staying = Self::present(site).subjects(site, purpose);
        staying.retain(|(name, _)| subjects.iter().all(|(leaving, _)| leaving != name));
        let needed: HashSet<_> =
            staying.iter().flat_map(|(_, parts)| parts).map(|part| disk::resolve(&part.path)).collect();
        for (name, parts) in &subjects {
            let is_free =
                |part: &&Part| part.need != Need::Elsewhere && !needed.contains(&disk::resolve(&part.path));
            parts.iter().rev().filter(is_free).for_each(|part| plan.remove(name, part));
        }
        // Once it is committed, trusted or edited, the configuration is the user's.
        let is_last = !self.gate && staying.is_empty() && (self.is_empty() || !plan.steps.is_empty());
        let is_ours =
            is_last && site.project.as_ref().is_some_and(|p| p.config_is_pending && !p.config_is_committed);
        configuration.iter().filter(|_| is_ours).for_each(|part| plan.remove(CONFIGURATION, part));
        plan
    }

    /// What the user still has to do after a setup.
    pub fn advice(&self, site: &Site) -> Vec<String> {
        let mut advice: Vec<String> = self
            .hosts
            .iter()
            .filter_map(|host| Some(format!("{}: {}", host.title, (host.advice)(site)?)))
            .collect();
        for host in self.hosts.iter().filter(|host| host.has_gate(site)) {
            advice.extend(host.gate_advice.map(|said| format!("{}: {said}", host.title)));
            advice.extend((host.hooks_off)(site).map(|said| format!("{}: {said}.", host.title)));
        }
        advice.extend(self.git_hooks.iter().filter_map(|hook| hook.advice(site.project.as_ref()?)));
        if site.project.is_some() && !site.is_on_path && !self.is_empty() {
            let folder = site.shown(site.executable.parent().unwrap_or(&site.executable));
            advice
                .push(format!("Put {folder} first on PATH: a project's files name `{NAME}` without a path."));
        }
        let link = archiver::part(site).path;
        if self.link_ar && !which::which(archiver::SHORT_NAME).is_ok_and(|first| first == link) {
            advice.push(format!(
                "To use `ar`, put {} first on PATH.",
                site.shown(link.parent().unwrap_or(&link))
            ));
        }
        advice
    }
}
