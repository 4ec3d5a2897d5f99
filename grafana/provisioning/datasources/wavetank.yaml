# Grafana fills in these variables from its own environment. Give it a user that can only read.
apiVersion: 1
datasources:
  - name: wavetank
    uid: wavetank
    type: grafana-postgresql-datasource
    url: $WAVETANK_PG_ADDRESS
    user: $WAVETANK_PG_USER
    secureJsonData:
      password: $WAVETANK_PG_PASSWORD
    jsonData:
      database: $WAVETANK_PG_DATABASE
      sslmode: verify-full
      tlsConfigurationMethod: file-path
      sslRootCertFile: $WAVETANK_PG_ROOT_CERTIFICATE
      postgresVersion: 1500
