apiVersion: 1
providers:
  - name: wavetank
    folder: wavetank
    type: file
    options:
      # Where the .deb puts them.
      path: /usr/share/wavetank/grafana/dashboards
