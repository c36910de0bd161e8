FROM rollyard-test/shell:base
ENTRYPOINT ["bash", "-c", "sleep 0.2; mkdir /spool; exec \"$@\"", "bash"]
