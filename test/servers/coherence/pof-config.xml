<pof-config xmlns="http://xmlns.oracle.com/coherence/coherence-pof-config">
  <user-type-list>
    <include>coherence-pof-config.xml</include>
    <user-type>
      <type-id>1001</type-id>
      <class-name>shop.Sku</class-name>
    </user-type>
  </user-type-list>
</pof-config>
