//! moto, which stands in for AWS on the loopback interface.

use std::fs::{self, File};
use std::process::{Child, Stdio};

use super::{Shell, tool, wait_until};

/// With `Moto::setting`, this sends every call to moto.
pub const PROVIDER: &str = r#"provider "aws" {
  region                      = "us-east-1"
  access_key                  = "test"
  secret_key                  = "test"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
  s3_use_path_style           = true
}
"#;

pub struct Moto {
    server: Child,
    pub url: String,
}

impl Moto {
    pub fn start(shell: &Shell) -> Self {
        Self::start_with(shell, "")
    }

    /// `variables` are as before a command in the shell.
    pub fn start_with(shell: &Shell, variables: &str) -> Self {
        let log = shell.path("moto.log");
        let mut command = shell.command(&format!(
            "exec env {variables} '{}' -H 127.0.0.1 -p 0",
            tool("moto/bin/moto_server").display()
        ));
        let server = command.stdout(Stdio::null()).stderr(File::create(&log).unwrap()).spawn().unwrap();
        let mut moto = Self { server, url: String::new() };
        wait_until("moto listens", || {
            let said = fs::read_to_string(&log).unwrap();
            let line = said.split_once("Running on ").and_then(|(_, rest)| rest.split_once('\n'));
            line.map(|(url, _)| moto.url = url.trim().to_owned()).is_some()
        });
        moto
    }

    /// This goes into a Module's `resource_config`. An `endpoints` block would cost the provider seconds at each start.
    pub fn setting(&self) -> String {
        format!("environment_variables: {{AWS_ENDPOINT_URL: '{}'}}", self.url)
    }

    /// Evaluates `call` on a boto3 client of `service`, and returns the answer.
    pub fn call(&self, shell: &Shell, service: &str, call: &str) -> serde_json::Value {
        let client = format!(
            "boto3.client('{service}', 'us-east-1', endpoint_url='{}', aws_access_key_id='test', aws_secret_access_key='test')",
            self.url
        );
        shell.write(
            "call.py",
            &format!("import boto3, json\nprint(json.dumps({client}.{call}, default=str))\n"),
        );
        serde_json::from_str(&shell.ok(&format!("'{}' call.py", tool("moto/bin/python").display())).stdout)
            .unwrap()
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}
