//! An operation's credentials, as config that reads them from the environment.

use serde_json::{Map, Value, json};

use crate::Options;
use crate::source::{items, members, resolve};
use crate::tool::{Tool, is_inert};

pub(super) struct Credentials<'a> {
    root: &'a Value,
    options: &'a Options,
}

/// What one security requirement comes to.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Requirement {
    /// Its `auth`, and the `headers` or `query` for any further key.
    pub(super) config: Map<String, Value>,
    pub(super) variables: Vec<String>,
}

impl<'a> Credentials<'a> {
    pub(super) fn new(root: &'a Value, options: &'a Options) -> Self {
        Self { root, options }
    }

    /// The first of the operation's requirements that can be met, and one with credentials first.
    pub(super) fn of(&self, operation: &Value) -> Result<Requirement, String> {
        if let Some(variable) = &self.options.token_variable {
            let mut requirement = Requirement::default();
            let auth = json!({"type": "bearer", "token": requirement.read(variable.clone())});
            requirement.config.insert("auth".to_owned(), auth);
            return Ok(requirement);
        }
        let listed = items(operation.get("security").unwrap_or(&self.root["security"]));
        let read = listed.iter().map(|it| self.requirement(it));
        let best = read.min_by_key(|it| it.as_ref().map_or(2, |it| u8::from(it.config.is_empty())));
        best.unwrap_or_else(|| Ok(Requirement::default()))
    }

    fn requirement(&self, schemes: &Value) -> Result<Requirement, String> {
        let (mut requirement, all) =
            (Requirement::default(), &self.root["components"]["securitySchemes"]);
        for (name, _) in members(schemes) {
            let scheme = resolve(self.root, &all[name])?;
            let word = |key| scheme[key].as_str().unwrap_or_default().to_lowercase();
            let mut read = |suffix: &str| requirement.read(self.options.variable(suffix));
            let auth = match (&*word("type"), &*word("scheme")) {
                ("oauth2" | "openidconnect", _) | ("http", "bearer") => {
                    json!({"type": "bearer", "token": read("TOKEN")})
                }
                ("http", "basic") => {
                    json!({"type": "basic", "username": read("USERNAME"), "password": read("PASSWORD")})
                }
                ("apikey", _) => {
                    // The scheme's own name is a stranger's text, so the keys are numbered.
                    let is_key = |it: &(&str, &Value)| {
                        resolve(self.root, it.1).is_ok_and(|it| it["type"] == "apiKey")
                    };
                    let number =
                        members(all).filter(is_key).position(|it| it.0 == name).unwrap_or(0) + 1;
                    let key = read(&if number == 1 {
                        "API_KEY".to_owned()
                    } else {
                        format!("API_{number}_KEY")
                    });
                    requirement.add_key(
                        &word("in"),
                        scheme["name"].as_str().unwrap_or_default(),
                        key,
                    )?;
                    continue;
                }
                _ => return Err(format!("Bursar cannot sign in by its security scheme `{name}`")),
            };
            requirement.config.entry("auth").or_insert(auth);
        }
        Ok(requirement)
    }
}

impl Requirement {
    /// Whether it sends the parameter of this place and name itself.
    pub(super) fn supplies(&self, place: &str, name: &str) -> bool {
        let section = |key| self.config.get(key).unwrap_or(&Value::Null);
        match place {
            "query" => section("query").get(name).is_some(),
            "cookie" => section("headers")["Cookie"]
                .as_str()
                .is_some_and(|it| it.split("; ").any(|it| it.starts_with(&format!("{name}=")))),
            _ => members(section("headers")).any(|it| it.0.eq_ignore_ascii_case(name)),
        }
    }

    fn read(&mut self, variable: String) -> String {
        let placeholder = format!("${{{variable}}}");
        self.variables.push(variable);
        placeholder
    }

    fn add_key(&mut self, place: &str, name: &str, key: String) -> Result<(), String> {
        let (section, name, value) = match place {
            _ if name.is_empty() || !is_inert(name) => {
                return Err("its API key has no usable name".to_owned());
            }
            "query" => ("query", name, key),
            "cookie" => ("headers", "Cookie", cookies(&self.config, &format!("{name}={key}"))),
            _ => ("headers", name, key),
        };
        self.config.entry(section).or_insert_with(|| json!({}))[name] = value.into();
        Ok(())
    }

    /// Gives `tool` these credentials, and takes from it those of `inherited` that it must not send.
    pub(super) fn lay_over(&self, inherited: &Self, tool: &mut Tool<'_>) {
        for (section, settings) in &inherited.config {
            let own = self.config.get(section).unwrap_or(&Value::Null);
            if section == "auth" && own.is_null() {
                tool.config.insert(section.clone(), Value::Null);
                continue;
            }
            for (name, _) in members(settings).filter(|it| own.get(it.0).is_none()) {
                if tool.config.get(section).is_none_or(|it| it.get(name).is_none()) {
                    tool.set(section, name, Value::Null);
                }
            }
        }
        for (section, settings) in &self.config {
            let inherited = inherited.config.get(section).unwrap_or(&Value::Null);
            // A parameter of the same name must not take a credential's place.
            let is_needed = |name: &str, value: &Value| {
                inherited[name] != *value
                    || tool.config.get(section).is_some_and(|it| it.get(name).is_some())
            };
            for (name, value) in
                Vec::from_iter(members(settings).filter(|it| is_needed(it.0, it.1)))
            {
                let cookie =
                    value.as_str().filter(|_| name == "Cookie").map(|it| cookies(&tool.config, it));
                tool.set(section, name, cookie.map_or_else(|| value.clone(), Value::from));
            }
        }
    }
}

/// The `Cookie` header of `config`, with `more` added.
pub(super) fn cookies(config: &Map<String, Value>, more: &str) -> String {
    let earlier = config.get("headers").and_then(|it| it["Cookie"].as_str());
    earlier.map_or_else(|| more.to_owned(), |it| format!("{it}; {more}"))
}
