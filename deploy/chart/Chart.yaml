apiVersion: v2
name: idpath
description: Warns of broken workload identity at kubectl apply, and injects identity into pods
version: 0.1.0
# Native sidecars and match conditions are on by default from 1.29.
kubeVersion: ">= 1.29.0-0"
