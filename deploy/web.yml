# For gwatt.service, as /etc/gwatt/web.yml. Each host has its own key, and admits only the client
# whose certificate your authority has made out to `prometheus`.
tls_server_config:
  cert_file: host.crt
  key_file: host.key
  client_auth_type: RequireAndVerifyClientCert
  client_ca_file: ca.crt
  client_allowed_sans: [prometheus]
