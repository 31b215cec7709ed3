terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = var.region
}

variable "region" { type = string }
variable "prefix" { type = string }
variable "instance_type" { type = string }
variable "public_key" { type = string }
variable "subnet_id" { type = string }
variable "security_group_id" { type = string }

data "aws_ami" "linux" {
  most_recent = true
  owners      = ["amazon"]

  filter {
    name   = "name"
    values = ["al2023-ami-2023.*-x86_64"]
  }
}

resource "aws_key_pair" "login" {
  key_name   = "${var.prefix}-login"
  public_key = var.public_key
}

resource "aws_instance" "server" {
  ami                    = data.aws_ami.linux.id
  instance_type          = var.instance_type
  key_name               = aws_key_pair.login.key_name
  subnet_id              = var.subnet_id
  vpc_security_group_ids = [var.security_group_id]
  tags                   = { Name = "${var.prefix}-server" }

  # A newer image is no reason to replace a running server.
  lifecycle {
    ignore_changes = [ami]
  }
}

output "public_ip" { value = aws_instance.server.public_ip }
