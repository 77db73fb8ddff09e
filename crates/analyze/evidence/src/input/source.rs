//! What is known of a file before it is read.

/// One file, and what its place in a bundle says about it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    /// Counts the files in the order in which they were read.
    pub index: usize,
    /// The path, through any archives.
    pub name: String,
    /// The root of the log bundle or must-gather that holds the file.
    pub bundle: Option<String>,
    pub host: Option<String>,
    pub unit: Option<String>,
    /// The log of a container that has since been replaced.
    pub previous: bool,
    /// Whose log it is, where the path names a pod's container.
    pub container: Option<ContainerRun>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ContainerRun {
    pub namespace: String,
    pub pod: String,
    pub container: String,
    /// A node numbers a container's runs. A must-gather has only the current and the previous one.
    pub number: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Syntax {
    Text,
    Json,
    Yaml,
    Xml,
}
