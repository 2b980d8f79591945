//! The operations of an OpenAPI 3.0 or 3.1 description.

mod body;
mod parameters;
mod security;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use url::Url;

use self::security::{Credentials, Requirement};
use crate::names::Names;
use crate::source::{items, members, resolve};
use crate::tool::Tool;
use crate::{Import, ImportError, Manifest, Options, yaml};

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];

struct Operation<'a> {
    id: String,
    path: &'a str,
    method: &'a str,
    /// What all methods of the path share.
    shared: &'a Value,
    own: &'a Value,
    is_chosen: bool,
}

/// One tool for each operation that `options` chooses, over one base.
pub fn from_openapi(root: &Value, options: &Options) -> Result<Import, ImportError> {
    let version =
        root["openapi"].as_str().map_or_else(|| root["openapi"].to_string(), str::to_owned);
    if !version.starts_with("3.") {
        return Err(if root["swagger"].is_null() {
            ImportError::NotOpenApi
        } else {
            ImportError::Swagger
        });
    }
    let mut import = Import::new(Manifest { id: options.base_id(), text: String::new() });
    let operations = operations(root, options, &mut import);
    let credentials = Credentials::new(root, options);
    // Of all operations, so that the base is the same whichever are chosen.
    let each = operations.iter().map(|it| (it.server(root, options), credentials.of(it.own)));
    let each = Vec::from_iter(each);
    let server = commonest(each.iter().filter_map(|it| it.0.as_ref())).cloned();
    let server =
        server.or_else(|| server_in(&root["servers"], options)).ok_or(ImportError::NoServer)?;
    let usual =
        commonest(each.iter().filter_map(|it| it.1.as_ref().ok())).cloned().unwrap_or_default();
    let mut config = Map::from_iter([("url".to_owned(), server.as_str().into())]);
    config.extend(usual.config.clone());
    let executor = if options.max_amount.is_some() { "x402_fetch" } else { "http_client" };
    import.base.text =
        yaml::file(&json!({"executor_id": executor, "expose": false, "config": config}));

    for (operation, (own_server, own_credentials)) in
        operations.iter().zip(each).filter(|it| it.0.is_chosen)
    {
        let tool = own_credentials.and_then(|credentials| {
            let mut tool = operation.tool(root, options, &credentials)?;
            let url = own_server.ok_or("its server has no whole URL")?;
            if url == server {
                credentials.lay_over(&usual, &mut tool);
            } else {
                // Whatever the base comes to have is for its own server alone.
                tool.executor = Some(executor);
                tool.config.insert("url".to_owned(), url.as_str().into());
                credentials.lay_over(&Requirement::default(), &mut tool);
            }
            import.variables.extend(credentials.variables);
            import.servers.push(url);
            Ok(tool)
        });
        match tool {
            Ok(tool) => {
                import.tools.push(tool.write(&operation.id, &operation.description(), options));
                tool.left_out.into_iter().for_each(|why| import.skip(&operation.id, false, why));
            }
            Err(why) => import.skip(&operation.id, true, why),
        }
    }
    for list in [&mut import.variables, &mut import.servers] {
        list.sort();
        list.dedup();
    }
    Ok(import)
}

/// Every operation gets its name, chosen or not, so that a later import gives it the same one.
fn operations<'a>(root: &'a Value, options: &Options, import: &mut Import) -> Vec<Operation<'a>> {
    let (mut names, mut operations) = (Names::default(), Vec::new());
    names.take(&import.base.id);
    for (path, shared) in members(&root["paths"]).filter(|it| !it.0.starts_with("x-")) {
        let shared = resolve(root, shared).unwrap_or_else(|why| {
            import.skip(path, true, why);
            &Value::Null
        });
        for (method, own) in members(shared).filter(|it| METHODS.contains(&it.0)) {
            let own = resolve(root, own).unwrap_or(own);
            let name = own["operationId"]
                .as_str()
                .map_or_else(|| format!("{method} {path}"), str::to_owned);
            let id = names.take(&format!("{}{name}", options.prefix));
            let is_among = |wanted: &[String], word: &str| {
                wanted.iter().any(|it| it.eq_ignore_ascii_case(word))
            };
            let has_tag = items(&own["tags"])
                .iter()
                .filter_map(Value::as_str)
                .any(|it| is_among(&options.tags, it));
            let is_chosen = options.chooses([&id, &name])
                && (options.tags.is_empty() || has_tag)
                && (options.methods.is_empty() || is_among(&options.methods, method));
            operations.push(Operation { id, path, method, shared, own, is_chosen });
        }
    }
    operations
}

impl<'a> Operation<'a> {
    fn tool(
        &self,
        root: &'a Value,
        options: &Options,
        credentials: &Requirement,
    ) -> Result<Tool<'a>, String> {
        resolve(root, self.own)?;
        if self.method == "trace" {
            return Err("its method is TRACE".to_owned());
        }
        let mut tool = Tool::new(root, options);
        tool.config.insert("method".to_owned(), self.method.to_uppercase().into());
        parameters::add(
            &mut tool,
            self.path,
            [&self.shared["parameters"], &self.own["parameters"]],
            credentials,
        )?;
        // OpenAPI gives a body no meaning with these methods.
        if !matches!(self.method, "get" | "head") {
            body::add(&mut tool, &self.own["requestBody"])?;
        }
        Ok(tool)
    }

    fn server(&self, root: &Value, options: &Options) -> Option<String> {
        let lists = [self.own, self.shared, root].map(|it| &it["servers"]);
        server_in(
            lists.into_iter().find(|it| !items(it).is_empty()).unwrap_or(&Value::Null),
            options,
        )
    }

    fn description(&self) -> String {
        let text = |key| self.own[key].as_str().unwrap_or_default().trim();
        let (summary, details) = (text("summary"), text("description"));
        let old = if self.own["deprecated"] == true { "Deprecated. " } else { "" };
        match summary.trim_end_matches('.') {
            "" if details.is_empty() => {
                format!("{old}{} {}", self.method.to_uppercase(), self.path)
            }
            start if details.starts_with(start) => format!("{old}{details}"),
            start => format!("{old}{start}. {details}"),
        }
    }
}

/// The first of `servers` that has a whole URL, and one with TLS before one without.
fn server_in(servers: &Value, options: &Options) -> Option<String> {
    let read = |server: &Value| {
        let mut text = server["url"].as_str()?.to_owned();
        for (name, variable) in members(&server["variables"]) {
            let default = &variable["default"];
            let default = default.as_str().map_or_else(|| default.to_string(), str::to_owned);
            text = text.replacen(&format!("{{{name}}}"), &default, 1);
        }
        Url::options()
            .base_url(options.source.as_ref())
            .parse(&text)
            .ok()
            .filter(|_| crate::tool::is_inert(&text))
    };
    let at_source =
        items(servers).is_empty().then(|| options.source.as_ref()?.join("/").ok()).flatten();
    let named = items(servers).iter().filter_map(read).chain(at_source);
    let named = named
        .filter(|it| matches!(it.scheme(), "http" | "https"))
        .min_by_key(|it| it.scheme() != "https");
    let url = options.server.clone().or(named)?;
    Some(parameters::literal(url.as_str().trim_end_matches('/')))
}

/// Of several that are as common, the first.
fn commonest<'a, T: std::hash::Hash + Eq>(all: impl Iterator<Item = &'a T>) -> Option<&'a T> {
    let mut counts = IndexMap::<&T, usize>::new();
    all.for_each(|it| *counts.entry(it).or_default() += 1);
    counts.into_iter().rev().max_by_key(|it| it.1).map(|it| it.0)
}
