//! Which of a live session's variables are stored, to come back on resume.

use super::Spec;
use crate::model::Variables;
use crate::system::environment::Environment;
use crate::system::secrets;

/// These say which project, cloud account or cluster a session works on.
pub const OF_A_PROJECT: &[&str] = &[
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "CONDA_DEFAULT_ENV",
    "AWS_PROFILE",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "CLOUDSDK_ACTIVE_CONFIG_NAME",
    "CLOUDSDK_CORE_PROJECT",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_CLOUD_LOCATION",
    "AZURE_CONFIG_DIR",
    "KUBECONFIG",
    "DOCKER_CONTEXT",
];
/// The `bin` folder of each is on `PATH` while it is set.
pub const ACTIVATED: [&str; 2] = ["CONDA_PREFIX", "VIRTUAL_ENV"];
/// Further names to keep, separated by commas or spaces.
pub const KEEP: &str = "PFR_KEEP_ENV";

/// Those whose absence from a run is known too, and so comes back.
pub fn watched(spec: &Spec) -> impl Iterator<Item = &'static str> {
    [OF_A_PROJECT, spec.endpoint_variables, spec.credentials]
        .into_iter()
        .flatten()
        .copied()
}

/// `more` is pfr's own value of `KEEP`.
pub fn kept(spec: &Spec, environment: &Environment, more: Option<&str>) -> Variables {
    let more = more
        .into_iter()
        .chain(environment.get(KEEP))
        .flat_map(|list| list.split([',', ' ']));
    let entry = |name: &str| {
        let value = environment.get(name).filter(|_| secrets::is_name(name))?;
        let is_secret = spec.credentials.contains(&name) || secrets::is_in(name, value);
        Some((name.to_owned(), (!is_secret).then(|| value.to_owned())))
    };
    watched(spec)
        .filter_map(entry)
        .chain(more.filter_map(entry))
        .collect()
}
